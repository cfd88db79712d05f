#include <weir/runtime/simulation/conditions.hpp>

#include <weir/runtime/simulation/random_source.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

namespace weir::simulation {
namespace {

/// The least sizes grow with the input, so that a run takes a bounded number of turns.
tuning pick_tuning(random_source random, std::uint64_t rows) {
  tuning limits;
  const std::uint64_t grain = rows / 128 + 1;
  limits.batch_rows = random.scale(grain, rows / 4 + 4);
  limits.batch_bytes = limits.batch_rows * random.scale(32, 1024);
  limits.credit_bytes = limits.batch_rows * random.scale(16, 8192);
  limits.block_rows =
      std::bit_floor(std::min<std::uint64_t>(random.scale(grain + 1, grain * 32), 4096));
  limits.block_bytes = limits.block_rows * random.scale(32, 1024);
  limits.lead_rows = random.scale(grain, limits.batch_rows * 16);
  if (random.one_in(3)) limits.pending_sink_bytes = grain * random.scale(256, 4096);
  limits.packet_bytes = grain * random.scale(256, 4096);
  limits.transfer_bytes = grain * random.scale(16, 4096);
  if (random.one_in(3)) limits.sink_backlog_bytes = grain * random.scale(64, 16384);
  limits.silence_limit = std::chrono::milliseconds{400};
  limits.replacement_wait = std::chrono::milliseconds{100};
  return limits;
}

} // namespace

conditions pick_conditions(std::uint64_t seed, std::uint64_t start, const job_size& size) {
  using namespace std::chrono_literals;
  if (seed == 0) {
    conditions steady{.parallelism = 2, .checkpoint_every = 1ms + size.idle / 16};
    steady.limits.lead_rows = steady.limits.batch_rows = size.rows / 64 + 1;
    steady.limits.credit_bytes = steady.limits.batch_rows * 1024;
    return steady;
  }
  conditions picked{.limits = pick_tuning(random_source{seed, tuning_stream}, size.rows)};
  random_source random{seed, start_stream + start};
  picked.parallelism = random.one_in(16) ? 5 : random.between(1, 3);
  if (random.one_in(2)) picked.memory = (size.rows + 64) * random.scale(1, 256);

  constexpr std::uint64_t turns_per_batch = 12;
  const auto turns = static_cast<int>(size.rows / picked.limits.batch_rows * turns_per_batch + 60);
  const duration length = size.idle + turns * turn_length;
  picked.checkpoint_every =
      std::chrono::ceil<std::chrono::milliseconds>(length / static_cast<int>(random.scale(1, 15)));
  if (random.one_in(3)) picked.checkpoints = checkpoint_mode::unaligned;
  if (random.one_in(8))
    picked.checkpoint_timeout = turn_length * static_cast<int>(random.scale(10, 320));
  return picked;
}

std::string to_string(const conditions& picked) {
  return fmt::format("parallelism {}, {} checkpoints every {}, batches of {} rows, blocks of {} "
                     "rows, {} bytes of credit, {} bytes of memory",
                     picked.parallelism,
                     picked.checkpoints == checkpoint_mode::aligned ? "aligned" : "unaligned",
                     format_duration(picked.checkpoint_every), picked.limits.batch_rows,
                     picked.limits.block_rows, picked.limits.credit_bytes, picked.memory);
}

} // namespace weir::simulation
