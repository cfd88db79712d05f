#include <weir/runtime/testing/simulator.hpp>

#include <weir/runtime/diagnosis/examiner.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/simulation/replay.hpp>
#include <weir/runtime/simulation/sink_watch.hpp>

namespace weir::testing {
namespace {

/// Lets sources read the real files, but not change them.
class readable_real_files final : public memory_file_system {
public:
  std::optional<file_status> status(const path& file) override {
    return real_file_system().status(file);
  }

  std::vector<std::string> list(const path& folder) override {
    return real_file_system().list(folder);
  }

  std::unique_ptr<open_file> open(const path& file, open_mode mode) override {
    return mode == open_mode::read ? real_file_system().open(file, mode)
                                   : memory_file_system::open(file, mode);
  }
};

/// By sink; empty for one whose output is text.
using sink_columns = std::map<std::string, schema>;

sink_columns columns_of_sinks(const simulation::subject& job) {
  sink_columns columns;
  for (const stage& each : job.job.stages()) {
    if (!std::holds_alternative<sink_spec>(each.spec)) continue;
    columns[each.name] =
        is_recorded(job, each) ? job.job.stream(each.inputs[0].from).columns : schema{};
  }
  return columns;
}

output output_of(const simulation::outputs& published, const sink_columns& columns) {
  std::map<std::string, output::sink_rows> sinks;
  for (const auto& [name, rows] : published) sinks[name] = {columns.at(name), rows};
  return output{std::move(sinks)};
}

simulation::subject subject_of(const scenario& given) {
  simulation::subject made{.job = plan_of(given.job),
                           .files = std::make_shared<readable_real_files>()};
  for (const auto& [name, list] : given.destinations)
    made.destinations[name] = [list = list](memory_file_system& /*disk*/) { return list(); };
  made = diagnostics::with_sinks_under_test(std::move(made));
  const sink_columns columns = columns_of_sinks(made);
  if (given.invariant) {
    made.invariant = [columns, judge = given.invariant](const simulation::outputs& published,
                                                        bool ended) {
      return judge(output_of(published, columns), ended);
    };
  }
  if (given.until) {
    made.until = [columns, enough = given.until](const simulation::outputs& published) {
      return enough(output_of(published, columns));
    };
  }
  return made;
}

verdict verdict_of(const diagnostics::examination& done) {
  verdict made{.passed = done.passed(),
               .report = to_string(done),
               .runs = done.result.runs,
               .replaced_sinks = done.replaced};
  if (done.why) {
    made.cause = done.why->found.kind;
    made.culprit = done.why->found.stage;
  }
  if (!done.result.failure) return made;
  made.seed = done.result.failure->seed;
  for (const simulation::fault& each : done.result.failure->faults) made.faults.emplace_back(each);
  return made;
}

} // namespace

struct simulator::parts {
  std::function<simulation::subject()> make;
  diagnostics::examiner engine;
};

simulator::simulator(const std::function<scenario()>& make, const simulator_options& options) {
  const auto make_subject = [make] { return subject_of(make()); };
  const simulation::simulation_options chosen{.unrepeatable = options.unrepeatable,
                                              .state_empties = options.state_empties,
                                              .cluster = options.cluster,
                                              .standbys = options.standbys,
                                              .patience = options.patience};
  parts_ =
      std::make_shared<parts>(parts{make_subject, diagnostics::examiner{make_subject, chosen}});
}

simulator::simulator(const graph& job, const simulator_options& options)
    : simulator{[job] { return scenario{job}; }, options} {}

output simulator::fault_free() {
  const simulation::run_result& result = parts_->engine.runs().fault_free();
  if (!result.passed()) throw error{errc::operator_failed, result.problem};
  return output_of(result.published, columns_of_sinks(parts_->make()));
}

verdict simulator::campaign(std::uint64_t seeds) {
  const simulation::seed_range range = simulation::seeds_or_replay(seeds);
  const auto done = parts_->engine.campaign(range.first, range.count, range.trace);
  verdict made = verdict_of(done);
  if (done.can_be_replayed()) {
    made.report += "\nReplay it with: " + simulation::replay_variables(made.seed) +
                   " in the environment of this program";
  }
  return made;
}

verdict simulator::run(const std::vector<fault>& script, std::uint64_t seed) {
  std::vector<simulation::fault> planned;
  planned.reserve(script.size());
  for (const fault& each : script) planned.push_back(each.planned());
  return verdict_of(parts_->engine.run(planned, seed));
}

verdict simulator::sweep(std::uint64_t seed) { return verdict_of(parts_->engine.sweep(seed)); }

std::string simulator::trace(std::uint64_t seed, bool every_event) {
  std::string lines;
  parts_->engine.runs().run(
      seed, {[&](const std::string& line) { (lines += line) += '\n'; }, every_event});
  return lines;
}

} // namespace weir::testing
