#pragma once

#include <weir/actors/status/job_status.hpp>

#include <string_view>

namespace weir {

/// The figures of a stage over all its instances.
struct stage_totals {
  std::string name;
  std::string type;
  std::uint64_t rows_in = 0;
  std::uint64_t rows_out = 0;
  std::uint64_t written = 0;
  std::uint64_t rejected = 0;
  std::uint64_t pending = 0;
  std::uint64_t state_rows = 0;
  std::uint64_t peak_state_rows = 0;
  std::uint64_t state_bytes = 0;

  /// The least.
  timestamp watermark = start_of_time;

  std::map<std::string, std::uint64_t> counters;
  delay_histogram delays;

  /// The first that it or any instance has.
  std::string trouble;

  [[nodiscard]] bool is_source() const { return type == "source"; }
  [[nodiscard]] bool is_sink() const { return type == "sink"; }
  [[nodiscard]] std::uint64_t counter(const std::string& counter_name) const;
};

stage_totals total_of(const stage_status& stage);

/// One entry for each source, operator and sink as its user wrote it: the stages `NAME/PART` count
/// towards `NAME`.
std::vector<stage_totals> totals_by_name(const job_status& status);

/// Whether it is of a type that may hold results back until the watermark has passed them.
bool waits_for_time(const stage_status& stage);

/// For each stage, whether its watermark counts towards that of stage `last`.
std::vector<bool> upstream_of(const job_status& status, std::size_t last);

/// Outside a cluster, the one process is the one worker.
std::vector<worker_status> workers_of(const job_status& status);

/// `connected`, `left` or `lost`.
std::string_view state_of(const worker_status& worker);

std::string_view name_of(job_phase phase);
std::string_view name_of(partition_state state);

} // namespace weir
