#pragma once

// What a seed picks apart from faults and the schedule.

#include <weir/actors/contracts/tuning.hpp>
#include <weir/runtime/execution/run_options.hpp>

namespace weir::simulation {

/// The virtual time that an actor takes for one message.
inline constexpr duration turn_length = std::chrono::microseconds{100};

/// What the fault-free run showed of a job. Sizes and intervals are picked in proportion to it.
struct job_size {
  std::uint64_t rows = 0;

  /// The virtual time that it spent waiting for timers.
  duration idle{0};
};

/// The conditions of one start of the job. Only `limits` stays the same through a whole run.
struct conditions {
  tuning limits;
  std::size_t parallelism = 1;
  std::size_t memory = std::size_t{1} << 30;
  duration checkpoint_every = std::chrono::seconds{1};
  checkpoint_mode checkpoints = checkpoint_mode::aligned;
  duration checkpoint_timeout = std::chrono::minutes{10};
};

/// `start` counts from 0. Seed 0 is the steady one, for scripts: two instances, small batches and
/// one checkpoint after another.
conditions pick_conditions(std::uint64_t seed, std::uint64_t start, const job_size& size);

std::string to_string(const conditions& picked);

} // namespace weir::simulation
