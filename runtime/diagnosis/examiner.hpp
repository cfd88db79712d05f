#pragma once

#include <weir/runtime/diagnosis/diagnose.hpp>
#include <weir/runtime/simulation/simulator.hpp>

namespace weir::diagnostics {

/// Puts what each `testable_sink` gives for a test in its place.
simulation::subject with_sinks_under_test(simulation::subject job);

struct examination {
  simulation::campaign_result result;

  /// Unset if it has passed, or if the failure speaks for itself.
  std::optional<explanation> why;

  /// If not empty, says in place of `result` what has failed: something that no seed replays.
  std::string headline;

  /// Sinks that a recorder has stood in for, and sinks whose rows were not compared.
  std::vector<std::string> replaced;
  std::vector<std::string> unrepeatable;

  [[nodiscard]] bool passed() const { return result.passed() && headline.empty(); }

  /// Whether running `result.failure->seed` shows the failure again.
  [[nodiscard]] bool can_be_replayed() const {
    return result.failure && !result.fails_without_faults && headline.empty();
  }
};

/// The whole report, but for how to replay a seed.
std::string to_string(const examination& done);

/// The simulator for users' jobs: it also checks that they are pure, and explains their failures.
/// Until one fails, only the calm runs are written down.
class examiner {
public:
  examiner(subject_maker make, simulation::simulation_options options);

  /// The plain simulator, whose run without faults has been made.
  simulation::simulator& runs();

  /// As those of `simulator`. `before_seed`, if set, is told how many seeds are done.
  examination campaign(std::uint64_t first, std::uint64_t count, const simulation::tracer& trace,
                       const std::function<void(std::uint64_t)>& before_seed = {});
  examination sweep(std::uint64_t seed);
  examination run(const std::vector<simulation::fault>& script, std::uint64_t seed);

private:
  [[nodiscard]] examination blank() const;

  /// Runs the calm job again, on `date` if that is given. Returns nothing if it goes the same way.
  std::optional<examination> repeat_calm_run(std::optional<timestamp> date);

  const std::optional<examination>& check_purity();
  examination conclude(simulation::campaign_result result, bool faults_are_the_seeds);

  subject_maker make_;
  simulation::simulation_options options_;
  simulation::simulator runs_;
  std::optional<observation> calm_;
  bool purity_checked_ = false;
  std::optional<examination> impurity_;
};

} // namespace weir::diagnostics
