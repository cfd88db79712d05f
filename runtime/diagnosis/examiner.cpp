#include <weir/runtime/diagnosis/examiner.hpp>

#include <weir/runtime/diagnosis/pretended_date.hpp>
#include <weir/runtime/diagnosis/testable_sink.hpp>
#include <weir/runtime/simulation/sink_watch.hpp>

#include <fmt/format.h>

namespace weir::diagnostics {
namespace {

/// Whether the job has asked for one, so that nothing of the user's goes untested.
bool is_recorder(const sink_connector& sink) {
  const std::shared_ptr<const sink_connector> any = simulation::recorder();
  const sink_connector& sample = *any;
  return typeid(sink) == typeid(sample);
}

std::string name_sinks(const std::vector<std::string>& names) {
  return fmt::format("sink{} '{}'", names.size() == 1 ? "" : "s", fmt::join(names, "', '"));
}

} // namespace

simulation::subject with_sinks_under_test(simulation::subject job) {
  for (std::size_t index = 0; index < job.job.stages().size(); ++index) {
    stage& each = job.job.at(index);
    auto* sink = std::get_if<sink_spec>(&each.spec);
    if (sink == nullptr || job.destinations.contains(each.name)) continue;
    const auto* testable = dynamic_cast<const testing::testable_sink*>(sink->connector.get());
    if (testable == nullptr) continue;
    testing::sink_under_test given = testable->for_test();
    if (!given.connector || !given.arrived) {
      throw error{errc::invalid_job,
                  fmt::format("sink '{}': for_test() must give both a connector and a function "
                              "that lists what has arrived",
                              each.name)};
    }
    sink->connector = std::move(given.connector);
    job.destinations[each.name] = [list = std::move(given.arrived)](memory_file_system& /*disk*/) {
      return list();
    };
  }
  return job;
}

std::string to_string(const examination& done) {
  const std::string cause = done.why ? to_string(done.why->found) : "";
  const std::string smallest = done.why ? done.why->smallest_case : "";
  simulation::campaign_result result = done.result;
  std::string text;
  if (!done.headline.empty()) {
    text = done.headline + cause + smallest;
  } else if (result.failure && !smallest.empty()) {
    text = fmt::format("seed {} failed: {}", result.failure->seed, result.failure->problem) +
           cause + smallest;
  } else {
    // The cause comes before the faults, which only bring it to light.
    if (result.failure) result.failure->problem += cause;
    text = to_string(result, "");
  }
  if (!done.replaced.empty())
    text += fmt::format("\nNot tested: {}, replaced by a recorder.", name_sinks(done.replaced));
  if (!done.unrepeatable.empty())
    text += fmt::format("\nNot compared: the rows of {}.", name_sinks(done.unrepeatable));
  return text;
}

examiner::examiner(subject_maker make, simulation::simulation_options options)
    : make_{std::move(make)}, options_{std::move(options)}, runs_{make_, options_} {}

simulation::simulator& examiner::runs() {
  // Only the very first run sees the job's statics untouched, so it cannot be made again later.
  if (!calm_) {
    const transcript moved;
    const simulation::run_result& result = runs_.fault_free(moved.tap());
    calm_ = {result, runs_.fault_free_reference(), moved};
  }
  return runs_;
}

examination examiner::blank() const {
  examination made;
  const simulation::subject job = make_();
  for (const stage& each : job.job.stages()) {
    const auto* sink = std::get_if<sink_spec>(&each.spec);
    if (sink == nullptr) continue;
    if (is_recorded(job, each) && !is_recorder(*sink->connector))
      made.replaced.push_back(each.name);
    if (options_.unrepeatable.contains(each.name)) made.unrepeatable.push_back(each.name);
  }
  return made;
}

std::optional<examination> examiner::repeat_calm_run(std::optional<timestamp> date) {
  const plan job = make_().job;
  failing_case both{date ? symptom::date : symptom::repetition, calm_.value(),
                    observe_calm(make_, options_, date), date};
  const auto sinks = differing_sinks(job, options_.unrepeatable, both.calm, both.failed);
  if (sinks.empty()) return std::nullopt;

  // What differs only now and then must not be put down to the date.
  if (date &&
      !differing_sinks(job, options_.unrepeatable, both.failed, observe_calm(make_, options_, date))
           .empty()) {
    both.seen = symptom::repetition;
    both.date.reset();
  }
  examination done = blank();
  done.headline =
      fmt::format("run {} without faults, {}", both.date ? "on " + day_of(*both.date) : "again",
                  both.failed.ran_to_its_end() ? fmt::format("the job gives sink '{}' other rows",
                                                             job.stages()[sinks.front()].name)
                                               : both.failed.result.problem);
  done.why = explain(make_, options_, both);
  return done;
}

const std::optional<examination>& examiner::check_purity() {
  if (!runs().fault_free().passed() || std::exchange(purity_checked_, true)) return impurity_;
  if (options_.unrepeatable.size() == runs_.fault_free().published.size()) return impurity_;
  impurity_ = repeat_calm_run(std::nullopt);
  for (const timestamp date : other_dates) {
    if (!impurity_) impurity_ = repeat_calm_run(date);
  }
  return impurity_;
}

examination examiner::conclude(simulation::campaign_result result, bool faults_are_the_seeds) {
  examination done = blank();
  done.result = std::move(result);
  if (!done.can_be_replayed()) return done;
  const simulation::run_result& failed = done.result.failure.value();
  const auto blame_impurity = [&](const examination& found) {
    done.headline = found.headline;
    done.why = found.why;
    return done;
  };
  // Something may have been left behind by the runs since the first.
  if (const auto impure = repeat_calm_run(std::nullopt)) return blame_impurity(*impure);

  bool fails_again = !faults_are_the_seeds || !runs_.run(failed.seed).passed();
  for (int count = 0; count < 2; ++count)
    fails_again = fails_again && runs_.run(failed.faults, failed.seed).problem == failed.problem;
  if (!fails_again) {
    return blame_impurity(
        {.why = explain_fluke(make_, calm_.value()),
         .headline = fmt::format("seed {} failed, but not alike when it was run again: {}",
                                 failed.seed, failed.problem)});
  }
  const observation& calm = calm_.value();
  done.why = explain(make_, options_,
                     {symptom::seed, calm,
                      observe_seed(make_, options_, calm.found.size, failed.seed, failed.faults)});
  return done;
}

examination examiner::campaign(std::uint64_t first, std::uint64_t count,
                               const simulation::tracer& trace,
                               const std::function<void(std::uint64_t)>& before_seed) {
  if (const auto& impure = check_purity()) return *impure;
  simulation::campaign_result result = runs_.campaign(first, 0);
  for (std::uint64_t done = 0; done < count && result.passed(); ++done) {
    if (before_seed) before_seed(done);
    result.merge(runs_.campaign(first + done, 1, trace));
  }
  return conclude(std::move(result), true);
}

examination examiner::sweep(std::uint64_t seed) {
  if (const auto& impure = check_purity()) return *impure;
  using enum simulation::fault_kind;
  return conclude(runs_.sweep({actor_crash, power_cut}, seed), false);
}

examination examiner::run(const std::vector<simulation::fault>& script, std::uint64_t seed) {
  simulation::run_result once = runs().run(script, seed);
  simulation::campaign_result result{.runs = 1,
                                     .faults_before_shrinking = once.faults.size(),
                                     .fails_without_faults = !runs_.fault_free().passed()};
  for (const simulation::fault& each : once.faults) ++result.faults_struck[each.kind];
  // Then all that is wrong is that a fault has not struck.
  const bool script_is_wrong =
      !once.passed() && once.faults.size() < script.size() && runs_.run(once.faults, seed).passed();
  if (!once.passed()) result.failure = std::move(once);
  if (!script_is_wrong) return conclude(std::move(result), false);
  examination done = blank();
  done.result = std::move(result);
  return done;
}

} // namespace weir::diagnostics
