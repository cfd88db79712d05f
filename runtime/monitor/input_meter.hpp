#pragma once

#include <weir/actors/status/job_status.hpp>

#include <deque>
#include <map>
#include <string>
#include <vector>

namespace weir {

/// What a source has read of late: in the last half minute, or in less if that had many rows.
struct recent_input {
  duration span{0};
  std::uint64_t read = 0;
  std::uint64_t late = 0;
  std::uint64_t bad = 0;
  delay_histogram delays = {};

  /// By name, for those partitions that have paused before: the longest recent pause that ended.
  std::map<std::string, duration> pauses = {};

  /// Whether a partition has had no row for longer than is usual for it.
  [[nodiscard]] bool is_silent(const partition_status& partition) const;
};

/// Tells a source's recent rows from those of its whole life.
class input_meter {
public:
  /// One for each stage, and empty for any but a source.
  std::vector<recent_input> measure(const job_status& status);

private:
  struct totals {
    duration at{0};
    std::uint64_t read = 0;
    std::uint64_t late = 0;
    std::uint64_t bad = 0;
    delay_histogram delays;
  };

  struct rhythm {
    duration silent_for{0};
    duration pause{0};
  };

  struct source_meter {
    std::deque<totals> earlier;
    std::map<std::string, rhythm> partitions;
  };

  static recent_input count_rows(duration now, const stage_status& source, source_meter& meter);
  static void note_pauses(const stage_status& source, source_meter& meter, recent_input& into);

  std::map<std::size_t, source_meter> sources_;
  std::uint64_t attempt_ = 0;
};

} // namespace weir
