#include <weir/actors/tasks/source_state.hpp>

#include <weir/actors/tasks/operator_host.hpp>

#include <algorithm>

namespace weir {
namespace {

/// A row: the watermark passed on; rows read, late and bad; then a delay and its rows for each
/// bucket.
constexpr const char* totals_part = "totals";

/// One for each partition. A row: name, position, whether it has ended, and the clock's cells.
constexpr const char* partition_part = "partition";

/// A row: a partition's name, and when it last had a row.
constexpr const char* heard_part = "heard";

void merge_part(const state_part& part, source_state& into) {
  cell_reader cells{part.data};
  const auto count = [&] { return static_cast<std::uint64_t>(cells.next().integer()); };
  if (part.name == partition_part) {
    into.partitions.push_back({.name = std::string{cells.next().bytes},
                               .position = std::string{cells.next().bytes},
                               .ended = count() != 0,
                               .clock = std::string{cells.rest()}});
  } else if (part.name == heard_part) {
    const std::string name{cells.next().bytes};
    into.last_heard[name] = cells.next().time();
  } else if (part.name == totals_part) {
    into.passed = std::min(into.passed, cells.next().time());
    into.read += count();
    into.late += count();
    into.bad += count();
    while (!cells.done()) {
      const duration delay{cells.next().integer()};
      into.delays.add(delay, count());
    }
  }
}

/// A source that is new to a job must not send rows behind what the operators it feeds have seen.
timestamp watermark_downstream(const checkpoint* from, const plan& job, std::size_t source) {
  timestamp highest = start_of_time;
  for (const std::size_t index : stateful_stages_behind(job, source)) {
    const stage& fed = job.stages()[index];
    const stage_state* stored = stored_state_of(from, fed);
    for (std::size_t input = 0; stored != nullptr && input < fed.inputs.size(); ++input) {
      const std::vector<std::size_t> sources = job.sources_of(fed.inputs[input].from);
      if (!std::binary_search(sources.begin(), sources.end(), source)) continue;
      if (may_hear_few(fed.inputs[input])) {
        highest = std::max(highest, least_watermark(*stored, input));
      } else {
        for (const snapshot& each : stored->snapshots)
          highest = std::max(highest, stored_watermark(each, input));
      }
    }
  }
  return highest;
}

} // namespace

std::vector<partition_position> source_state::positions() const {
  std::vector<partition_position> all;
  all.reserve(partitions.size());
  for (const stored_partition& each : partitions) all.push_back({each.name, each.position});
  return all;
}

snapshot save_source(const source_state& state) {
  snapshot saved;
  byte_buffer bytes;
  row_writer cells{bytes};
  cells.time(state.passed);
  for (const std::uint64_t count : {state.read, state.late, state.bad})
    cells.integer(static_cast<std::int64_t>(count));
  for (const auto& bucket : state.delays.buckets()) {
    cells.integer(bucket.limit.count()).integer(static_cast<std::int64_t>(bucket.rows));
  }
  saved.parts.push_back({.name = totals_part, .data = std::string{bytes.view()}});
  saved.parts.push_back(state.ranks.save());
  for (const stored_partition& each : state.partitions) {
    bytes.clear();
    cells.text(each.name)
        .text(each.position)
        .integer(each.ended ? 1 : 0)
        .cells(row_view{each.clock});
    saved.parts.push_back({.name = partition_part, .data = std::string{bytes.view()}});
  }
  for (const auto& [name, time] : state.last_heard) {
    bytes.clear();
    cells.text(name).time(time);
    saved.parts.push_back({.name = heard_part, .data = std::string{bytes.view()}});
  }
  return saved;
}

source_state restore_source(const checkpoint* from, const plan& job, std::size_t stage) {
  const stage_state* stored = stored_state_of(from, job.stages()[stage]);
  source_state merged{.passed = end_of_time, .ranks = restore_rank_range(from, job, stage)};
  // A source that has just joined the job has only its ranks.
  if (stored == nullptr || stored->snapshots.at(0).find(totals_part) == nullptr) {
    merged.passed = watermark_downstream(from, job, stage);
    return merged;
  }
  for (const snapshot& instance : stored->snapshots) {
    for (const state_part& part : instance.parts) merge_part(part, merged);
  }
  return merged;
}

} // namespace weir
