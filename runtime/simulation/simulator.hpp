#pragma once

// Runs a plan's production actors on one thread, under a seeded schedule, a virtual clock and
// injected faults. One seed is one exact run.
//
//   plan job;
//   const stream_id clicks = add_source(job, {.name = "clicks", .columns = ...},
//                                       {.connector = memory_source(partitions), .time = ...});
//   add_sink(job, "out", add_some_operator(job, clicks), {.connector = recorder()});
//   simulator{job, {.expected = {{"out", model}}}}.campaign(1, 1000);
//
// The first run has no faults, and must give the `expected` rows. In every other run, each sink's
// output must at all times be part of that run's and in the end equal to it, the job must finish,
// channels must stay within their credit, and state must empty. subject.hpp has the options.

#include <weir/runtime/lowering/sinks.hpp>
#include <weir/runtime/simulation/memory_source.hpp>
#include <weir/runtime/simulation/recorder.hpp>
#include <weir/runtime/simulation/run.hpp>

namespace weir::simulation {

struct campaign_result {
  std::uint64_t runs = 0;
  std::map<fault_kind, std::uint64_t> faults_struck;

  /// The first run that failed, with the fewest of its faults that still make it fail.
  std::optional<run_result> failure;

  /// How many faults that run had at first.
  std::size_t faults_before_shrinking = 0;

  /// It failed before any seed was tried.
  bool fails_without_faults = false;

  [[nodiscard]] bool passed() const { return !failure; }

  /// Adds the runs of another campaign.
  void merge(campaign_result other);
};

/// How often each kind of fault struck; or the failure, with `replay` as the way to see it again.
std::string to_string(const campaign_result& result, const std::string& replay);

/// Runs a script. If the run fails, returns the faults that struck in it.
using script_trial = std::function<std::optional<std::vector<fault>>(std::vector<fault>)>;

/// Drops and moves the faults of a failing run while it still fails. The result is that of the last
/// trial that failed, or else `faults`.
std::vector<fault> fewest_faults(std::vector<fault> faults, const script_trial& fails);

class simulator {
public:
  /// `make` is called for every run, and must give the same job with nothing left from the last.
  explicit simulator(std::function<subject()> make, simulation_options options = {});

  /// For a plan that keeps nothing outside its state.
  explicit simulator(plan job, simulation_options options = {});

  /// The run without faults. It is made once, and only the `tap` of that call sees it.
  const run_result& fault_free(const mail_tap& tap = {});

  /// What the other runs are held to.
  const reference& fault_free_reference();

  /// The rows that the sources read in it.
  std::uint64_t input_rows();

  /// One run, with the faults that the seed picks.
  run_result run(std::uint64_t seed, const tracer& trace = {});

  /// One run with these faults, which fails if any of them never strikes.
  run_result run(std::vector<fault> script, std::uint64_t seed = 0, const tracer& trace = {});

  /// Runs `count` seeds from `first` on, up to the first that fails. Every 16th is run twice, and
  /// must go the same way.
  campaign_result campaign(std::uint64_t first, std::uint64_t count, const tracer& trace = {});

  /// One run for each moment of the seed's run and each of `kinds` that can strike there.
  campaign_result sweep(const std::vector<fault_kind>& kinds = {fault_kind::actor_crash,
                                                                fault_kind::power_cut},
                        std::uint64_t seed = 0);

private:
  run_result run_with(run_order order, std::optional<std::vector<fault>> script);
  campaign_result begin_campaign();
  void tally(run_result run, campaign_result& into);

  std::function<subject()> make_;
  simulation_options options_;
  std::optional<run_result> fault_free_;
  reference reference_;
};

} // namespace weir::simulation
