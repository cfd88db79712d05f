#pragma once

// What monitoring knows of a job beside its figures. None of it changes during a run.

#include <weir/serialization/base/time.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace weir {

class plan;

namespace logical {
struct job;
}

/// Takes the values of a job's variables out of a text that may quote a path or an address.
using concealer = std::function<std::string(const std::string&)>;

struct stage_facts {
  bool stateful = false;

  /// It has a `rate`.
  bool paced = false;

  /// Of a source: its settings, and where it looks for partitions.
  std::optional<duration> max_delay = {};
  std::optional<duration> idle_after = {};
  std::optional<duration> wall_clock_lag = {};
  std::string location = {};

  /// Of a source: it only brings the rows that a sink has rejected back into the job.
  bool is_internal = false;

  /// The names of the streams that it reads, and the places of those whose watermark no result
  /// waits for.
  std::vector<std::string> reads = {};
  std::vector<std::size_t> untimed_inputs = {};

  /// Of the rows that a source reads or a sink writes.
  std::vector<std::string> columns = {};

  /// Of a step of a query, what it does.
  std::string step = {};
};

/// A view of an SQL script, or a sink of any other job.
struct view_facts {
  std::string name;
  std::string sql = {};
  std::string plan = {};

  /// A view that is not materialized has no sink, and no plan of its own.
  std::optional<std::size_t> sink = {};
};

struct job_facts {
  std::string name;
  std::vector<stage_facts> stages = {};
  std::vector<view_facts> views = {};
};

std::vector<stage_facts> stage_facts_of(const plan& job, const concealer& conceal);
std::vector<view_facts> view_facts_of(const logical::job& steps, const plan& job,
                                      const concealer& conceal);

} // namespace weir
