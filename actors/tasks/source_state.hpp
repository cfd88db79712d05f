#pragma once

// What a checkpoint holds of a source.

#include <weir/actors/plan/job_setup.hpp>
#include <weir/actors/status/job_status.hpp>
#include <weir/actors/tasks/rank_range.hpp>

namespace weir {

struct stored_partition {
  std::string name;
  std::string position;
  bool ended = false;

  /// The cells that its `partition_clock` saved.
  std::string clock;
};

struct source_state {
  std::vector<stored_partition> partitions;

  /// When each partition last had a row, by the wall clock. Kept only for `idle_after`, since runs
  /// with `once` are too short to see a silence.
  std::map<std::string, timestamp> last_heard;

  /// The watermark already passed on, from which a new partition starts.
  timestamp passed = start_of_time;

  std::uint64_t read = 0;
  std::uint64_t late = 0;
  std::uint64_t bad = 0;
  delay_histogram delays;
  rank_range ranks;

  [[nodiscard]] std::vector<partition_position> positions() const;

  [[nodiscard]] counters counts() const { return {{"read", read}, {"late", late}, {"bad", bad}}; }
};

snapshot save_source(const source_state& state);

/// The state of all instances of the source at `stage`, merged. `from` may be null.
source_state restore_source(const checkpoint* from, const plan& job, std::size_t stage);

} // namespace weir
