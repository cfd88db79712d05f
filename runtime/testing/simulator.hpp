#pragma once

#include <weir/runtime/diagnosis/cause.hpp>
#include <weir/runtime/diagnosis/testable_sink.hpp>
#include <weir/runtime/frontends/cpp/graph.hpp>
#include <weir/runtime/testing/faults.hpp>
#include <weir/runtime/testing/records.hpp>

#include <set>

namespace weir::testing {

using diagnostics::cause;

/// A job and the world around it, for one run. Its sources run as they are. File sinks write to
/// memory, and other sinks are replaced by `recorded` unless they have a destination or are a
/// `testable_sink`.
struct scenario {
  graph job;

  /// By sink: lists, in any text form, the rows that have arrived where it writes.
  std::map<std::string, std::function<std::vector<std::string>()>> destinations = {};

  /// Judges the output after each commit and, with `ended` set, at the end. Returns what is wrong,
  /// or nothing.
  std::function<std::string(const output& published, bool ended)> invariant = {};

  /// For a job with an endless source: it is stopped once this holds.
  std::function<bool(const output& published)> until = {};
};

struct simulator_options {
  /// Sinks whose rows may differ from run to run, and which only the invariant judges.
  std::set<std::string> unrepeatable = {};

  /// Whether operators must hold no rows once the job has finished.
  bool state_empties = true;

  /// Runs the job on a coordinator and one to three workers, with the faults of a network too.
  bool cluster = false;

  /// Keeps checkpoints in a simulated object store, with standby coordinators that take over.
  bool standbys = false;

  /// A job in which no row moves for this much virtual time is stuck.
  duration patience = std::chrono::seconds{20};
};

struct verdict {
  bool passed = false;

  /// How often each kind of fault fired; or the rows that differ, the cause, the fewest faults and
  /// input rows that it takes, and how to replay it. Either way, what was not tested.
  std::string report;

  std::uint64_t runs = 0;

  /// The seed that failed, and the fewest of its faults that still make it fail.
  std::uint64_t seed = 0;
  std::vector<fault> faults;

  /// Why it has failed, and the source, operator or sink at which the rows begin to differ. The
  /// name is empty if none could be singled out.
  testing::cause cause = testing::cause::none;
  std::string culprit;

  /// The sinks that a recorder has stood in for, whose own code has not run.
  std::vector<std::string> replaced_sinks;

  explicit operator bool() const { return passed; }
};

/// Runs a job's production actors on the calling thread, under a seeded schedule, a virtual clock
/// and injected faults. In every run, what each sink has published must at all times be part of its
/// fault-free output and in the end equal to it, and the job must finish. A graph that cannot run
/// throws `invalid_job`.
class simulator {
public:
  /// `make` is called for every run, and must leave nothing from the last one.
  explicit simulator(const std::function<scenario()>& make, const simulator_options& options = {});

  /// For a graph that keeps nothing outside its state.
  explicit simulator(const graph& job, const simulator_options& options = {});

  /// The output of the run without faults. Throws `operator_failed` if that run fails.
  [[nodiscard]] output fault_free();

  /// Repeats the run without faults, also on other dates, and then runs seeds 1 to `seeds`, up to
  /// the first that fails. With `WEIR_SEED` in the environment it runs only that one, and with
  /// `WEIR_TRACE` too it prints its trace: with every event if that is `all`.
  [[nodiscard]] verdict campaign(std::uint64_t seeds);

  /// One run with these faults; it fails if one never strikes. Seed 0 has two instances of each
  /// operator, small batches, and one checkpoint after another.
  [[nodiscard]] verdict run(const std::vector<fault>& script, std::uint64_t seed = 0);

  /// Crashes the actor, and cuts the power, at every event of the seed's run in turn. That takes
  /// some hundreds of runs for ten rows.
  [[nodiscard]] verdict sweep(std::uint64_t seed = 0);

  /// The starts, faults, checkpoints and commits of one seed of a campaign, a line for each.
  [[nodiscard]] std::string trace(std::uint64_t seed, bool every_event = false);

private:
  struct parts;
  std::shared_ptr<parts> parts_;
};

} // namespace weir::testing
