#pragma once

#include <weir/runtime/monitor/job_view.hpp>

#include <string_view>

namespace weir {

/// Answers "why is there no output?" time after time, and keeps its answers steady: a cause that
/// is shown needs less evidence to stay, and outlasts its evidence by a few seconds.
class diagnostician {
public:
  /// Uses all of `job` but its diagnoses.
  std::vector<diagnosis> diagnose(const job_view& job);

private:
  struct standing_cause {
    diagnosis found;
    duration last_seen{0};
  };

  std::vector<standing_cause> standing_;
};

/// What the rules share. Each adds what it finds, and may look at what those before it have found.
struct inquiry {
  const job_view& job;

  /// What was shown the last time.
  std::vector<diagnosis> shown;
  std::vector<diagnosis> found = {};

  [[nodiscard]] std::size_t stages() const { return job.status.stages.size(); }
  [[nodiscard]] const stage_status& stage(std::size_t index) const {
    return job.status.stages[index];
  }
  [[nodiscard]] const stage_facts& facts(std::size_t index) const {
    return job.facts->stages[index];
  }

  [[nodiscard]] bool was_shown(std::string_view cause, std::size_t index) const;
  [[nodiscard]] const diagnosis* first_found(std::string_view cause) const;

  /// Such as `sink 'report'`.
  [[nodiscard]] std::string called(std::size_t index) const;

  /// For each stage, whether its rows can reach stage `last`, which counts as one of them.
  [[nodiscard]] std::vector<bool> feeding(std::size_t last) const;
};

// The rules of load_rules.cpp.
void find_bottlenecks(inquiry& ask);

// The rules of source_rules.cpp.
void find_missing_input(inquiry& ask);
void find_silent_partitions(inquiry& ask);
void find_rows_set_aside(inquiry& ask);
void find_missing_watermarks(inquiry& ask);

} // namespace weir
