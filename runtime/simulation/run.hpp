#pragma once

#include <weir/actors/status/job_status.hpp>
#include <weir/runtime/simulation/fault_injector.hpp>
#include <weir/runtime/simulation/output_judge.hpp>
#include <weir/runtime/simulation/subject.hpp>
#include <weir/runtime/simulation/world.hpp>

namespace weir::simulation {

struct run_result {
  std::uint64_t seed = 0;

  /// What went wrong; empty if the run passed.
  std::string problem;

  /// The faults that struck, in order.
  std::vector<fault> faults;

  outputs published;

  /// As the last start of the job left it.
  job_status status;

  /// How often the job's process was started.
  std::uint64_t starts = 0;

  /// The messages that actors handled.
  std::uint64_t turns = 0;

  /// Equal for runs in which the same things happened in the same order.
  std::uint64_t digest = 0;

  [[nodiscard]] bool passed() const { return problem.empty(); }
};

/// What a run found that later runs can be held to.
struct reference {
  job_size size;
  std::map<std::string, row_counts> rows;
};

struct run_order {
  std::uint64_t seed = 0;

  /// Null for the fault-free run itself, which has production's sizes and one instance of
  /// everything.
  const reference* against = nullptr;

  tracer trace;

  /// May be unset. It changes nothing about the run.
  mail_tap tap;

  /// What the wall clock shows at the start, if not the usual date.
  std::optional<timestamp> date;

  /// If not null, gets what the run found.
  reference* found = nullptr;

  /// If not null, gets a fault, of no kind in particular, for every moment of the run.
  std::vector<std::pair<fault_site, fault>>* moments = nullptr;
};

/// Runs the job to its end, starting it again whenever a fault has brought it down. `script` has
/// the faults; without it the seed picks them.
run_result run_subject(const subject& job, const simulation_options& options,
                       const run_order& order, std::optional<std::vector<fault>> script);

} // namespace weir::simulation
