#pragma once

#include <weir/actors/status/job_status.hpp>

namespace weir {

class plan;

/// What a diagnosis needs to know of a stage beside its figures.
struct stage_facts {
  bool stateful = false;

  /// It has a `rate`.
  bool paced = false;

  /// Of a source: the settings that it has.
  bool has_max_delay = false;
  bool has_idle_after = false;
  bool has_wall_clock_lag = false;

  /// Of a step of a query, what it does.
  std::string step = {};
};

std::vector<stage_facts> facts_of(const plan& job);

/// What a stage has done over the last few seconds.
struct stage_load {
  /// Rows a second.
  double rows_in = 0;
  double rows_out = 0;

  /// The largest share of the time that an instance spent working, and waiting for credit.
  double busy = 0;
  double blocked = 0;
};

struct diagnosis {
  /// A fixed word for programs, such as `silent_partition`.
  std::string cause;

  /// The stage that it is about, if any.
  std::string stage;

  /// One sentence, with the remedy.
  std::string text;

  /// Results are held up, and will stay so unless something outside the job changes.
  bool stuck = false;
};

/// A running job at one moment. `facts` and `loads` have one entry for each of its stages.
struct job_view {
  std::string name;
  job_status status;
  std::vector<stage_facts> facts;
  std::vector<stage_load> loads;
  diagnosis verdict;
};

/// Answers "why is there no output?" from all of `job` but its verdict.
diagnosis diagnose(const job_view& job);

/// One line for a terminal.
std::string progress_line(const job_view& job);

/// What `weir status` prints.
std::string status_text(const job_view& job);

/// What `/api/status` serves.
std::string status_json(const job_view& job);

} // namespace weir
