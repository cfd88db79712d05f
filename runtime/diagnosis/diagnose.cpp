#include <weir/runtime/diagnosis/diagnose.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir::diagnostics {
namespace {

/// Probes each output of a stage that another reads, on the rows of the calm run.
std::optional<finding> probe_on_calm_rows(const subject_maker& make, const plan& job,
                                          std::size_t stage, const observation& calm,
                                          symptom seen) {
  std::set<std::size_t> ports;
  for (const weir::stage& reader : job.stages()) {
    for (const edge& input : reader.inputs) {
      if (input.from.stage == stage) ports.insert(input.from.port);
    }
  }
  if (ports.empty() || job.stages()[stage].inputs.empty()) ports = {0};
  const arrivals rows = calm.moved.received(job, stage);
  for (const std::size_t port : ports) {
    if (auto found = probe({make, seen, {stage, port}, rows, rows})) return found;
  }
  return std::nullopt;
}

/// The rows of a stream, as its first reader got them.
row_counts rows_of_stream(const plan& job, stream_id stream, const observation& run) {
  const stage& maker = job.stages()[stream.stage];
  if (maker.outputs.empty()) return run.found.rows.at(maker.name);
  for (std::size_t stage = stream.stage; stage < job.stages().size(); ++stage) {
    const std::vector<edge>& inputs = job.stages()[stage].inputs;
    const auto input = std::ranges::find(inputs, stream, &edge::from);
    if (input == inputs.end()) continue;
    return net_rows(job, stage, static_cast<std::size_t>(input - inputs.begin()),
                    run.moved.received(job, stage));
  }
  return {};
}

std::string describe_input(const plan& job, const shrunk_case& small) {
  std::vector<exhibit> exhibits;
  std::vector<input_id> rows = small.rows;
  std::ranges::stable_sort(rows, {},
                           [](const input_id& row) { return std::tie(row.source, row.partition); });
  for (const input_id& each : rows) {
    const stage& source = job.stages()[each.source];
    const bool has_several = std::ranges::any_of(rows, [&](const input_id& other) {
      return other.source == each.source && other.partition != each.partition;
    });
    const std::string label =
        has_several ? fmt::format("{}[{}]", source.name, each.partition) : source.name;
    if (exhibits.empty() || exhibits.back().label != label) exhibits.push_back({label, {}});
    exhibits.back().lines.push_back(
        simulation::readable(payload_of(source.outputs[0], row_view{each.cells})));
  }
  const std::vector<simulation::fault>& faults = small.runs.failed.result.faults;
  for (const simulation::fault& each : faults) exhibits.push_back({"fault", {to_string(each)}});
  return fmt::format("\nIt takes {}{} of the {} input rows and {} fault{}:{}",
                     small.cut_short ? "at most " : "", rows.size(), small.rows_before,
                     faults.empty() ? "no" : std::to_string(faults.size()),
                     faults.size() > 1 ? "s" : "", to_string(exhibits));
}

class investigation {
public:
  investigation(const subject_maker& make, const simulation::simulation_options& options,
                const failing_case& runs)
      : make_{make}, options_{options}, whole_{runs}, job_{make().job} {}

  explanation run() && {
    if (!whole_.failed.ran_to_its_end()) return {explain_breakdown()};
    const auto sinks = differing_sinks(job_, options_.unrepeatable, whole_.calm, whole_.failed);
    if (sinks.empty()) return {explain_equal_ends()};
    sink_ = sinks.front();
    if (whole_.seen == symptom::seed) learn_noise();

    const std::vector<suspect> suspects = suspects_in(whole_.calm, whole_.failed);
    suspect culprit = suspects.front();
    std::optional<finding> found;
    for (const suspect& each : suspects) {
      found = confirm(each, whole_);
      if (!found) continue;
      culprit = each;
      break;
    }

    // Without an experiment, nothing tells a reader of noise from the stage that makes the noise.
    const suspect likeliest = culprit;
    if (const auto maker = std::ranges::find_if(suspects, &suspect::has_same_input);
        !found && maker != suspects.end())
      culprit = *maker;

    const std::optional<shrunk_case> small = shrink_for(culprit);
    const failing_case& least = small ? small->runs : whole_;
    // So that the rows of the experiment are those of the smallest input.
    if (auto again = small ? confirm(culprit, least) : std::nullopt;
        again && (!found || found->kind == again->kind))
      found = std::move(again);
    if (!found) found = blame_ranks(culprit);
    if (!found) found = blame_time_policy(culprit);
    if (!found) found = describe_only(culprit, least);
    if (found->kind == cause::unknown && culprit.output != likeliest.output) {
      found->sentences.front() = fmt::format(
          "It differs also in runs that pass, so the cause may be anywhere from there to "
          "'{}'. No experiment has shown which.",
          stage_of(likeliest).name);
    }
    if (found->stage == stage_of(culprit).name)
      found->sentences.insert(found->sentences.begin(), locate(culprit));
    return {std::move(*found), small ? describe_input(job_, *small) : ""};
  }

private:
  [[nodiscard]] const stage& stage_of(const suspect& which) const {
    return job_.stages()[which.output.stage];
  }

  /// Finds the inputs that differ also in runs that pass, such as one with a column of random
  /// numbers that is later dropped.
  void learn_noise() {
    constexpr std::uint64_t other_seeds = 8;
    const auto learn = [this](const observation& run) {
      if (run.ran_to_its_end() &&
          differing_sinks(job_, options_.unrepeatable, whole_.calm, run).empty())
        noisy_.merge(differing_inputs(job_, whole_.calm, run));
    };
    learn(observe_calm(make_, options_));
    for (std::uint64_t step = 0; step <= other_seeds; ++step) {
      learn(observe_seed(make_, options_, whole_.calm.found.size, whole_.failed.result.seed + step,
                         std::vector<simulation::fault>{}));
    }
  }

  [[nodiscard]] std::vector<suspect> suspects_in(const observation& calm,
                                                 const observation& failed) const {
    return suspects_behind(job_, sink_, differing_inputs(job_, calm, failed), noisy_);
  }

  std::optional<finding> confirm(const suspect& which, const failing_case& runs) {
    const std::size_t stage = which.output.stage;
    std::optional<finding> found =
        probe({make_, runs.seen, which.output, input_in(job_, stage, runs.failed, runs.calm),
               runs.calm.moved.received(job_, stage)});
    // A failure that comes again exactly is not due to something that differs each time.
    if (found && found->is_erratic && runs.seen == symptom::seed) {
      leads_[found->stage] = found->kind;
      return std::nullopt;
    }
    return found;
  }

  [[nodiscard]] std::optional<shrunk_case> shrink_for(const suspect& culprit) const {
    const auto differ_alike = [&](const observation& calm, const observation& failed) {
      return failed.ran_to_its_end() &&
             std::ranges::count(differing_sinks(job_, options_.unrepeatable, calm, failed), sink_) >
                 0 &&
             std::ranges::count(suspects_in(calm, failed), culprit.output, &suspect::output) > 0;
    };
    return shrink(make_, options_, whole_, stage_of(culprit).inputs.empty(), differ_alike);
  }

  [[nodiscard]] std::string locate(const suspect& which) const {
    const stage& at = stage_of(which);
    if (at.inputs.empty())
      return fmt::format("The rows differ as they leave source '{}'.", at.name);
    if (!which.has_same_input) {
      return fmt::format("The output of '{}' differs. So does its input, but that differs also in "
                         "runs that pass.",
                         at.name);
    }
    if (at.outputs.empty())
      return fmt::format("Sink '{}' is given the same rows, and publishes others.", at.name);
    return fmt::format("'{}' is the first operator whose output differs for the same input.",
                       at.name);
  }

  /// Equal rows are still ordered differently if a source has given them other ranks.
  [[nodiscard]] std::optional<finding> blame_ranks(const suspect& culprit) const {
    const auto ranks_read_by = [this](std::size_t reader, std::size_t input,
                                      const observation& run) {
      std::multiset<row_rank> ranks;
      for (const arrival& each : run.moved.received(job_, reader)) {
        if (each.input == input) ranks.insert(each.row.rank & position_mask);
      }
      return ranks;
    };
    for (const std::size_t reader : stage_and_ancestors(job_, culprit.output.stage)) {
      const std::vector<edge>& inputs = job_.stages()[reader].inputs;
      for (std::size_t input = 0; input < inputs.size(); ++input) {
        if (!job_.stages()[inputs[input].from.stage].inputs.empty() ||
            ranks_read_by(reader, input, whole_.calm) ==
                ranks_read_by(reader, input, whole_.failed))
          continue;
        if (auto found = probe({make_, whole_.seen, inputs[input].from})) return found;
      }
    }
    return std::nullopt;
  }

  /// Whether the difference goes away once the source no longer asks the clock which rows are late.
  [[nodiscard]] std::optional<finding> blame_time_policy(const suspect& culprit) const {
    const auto* source = std::get_if<source_spec>(&stage_of(culprit).spec);
    if (source == nullptr || (!source->time.idle_after && !source->time.wall_clock_lag))
      return std::nullopt;
    const subject_maker without = [&] {
      simulation::subject job = make_();
      time_policy& time = std::get<source_spec>(job.job.at(culprit.output.stage).spec).time;
      time.idle_after = time.wall_clock_lag = std::nullopt;
      return job;
    };
    const simulation::run_result& failed = whole_.failed.result;
    const observation again =
        whole_.seen == symptom::seed
            ? observe_seed(without, options_, whole_.calm.found.size, failed.seed, failed.faults)
            : observe_calm(without, options_, whole_.date);
    if (!again.ran_to_its_end() ||
        !differing_sinks(job_, options_.unrepeatable, observe_calm(without, options_), again)
             .empty())
      return std::nullopt;
    return finding{.kind = cause::impure_code,
                   .stage = stage_of(culprit).name,
                   .sentences = {"They do not once its idle_after and wall_clock_lag are unset."},
                   .exhibits = show_outputs(culprit, whole_),
                   .remedy = "these two let the wall clock decide which rows are late. Unset them "
                             "for the test, or list the sink as unrepeatable."};
  }

  [[nodiscard]] std::vector<exhibit> show_outputs(const suspect& which,
                                                  const failing_case& runs) const {
    const row_counts calm = rows_of_stream(job_, which.output, runs.calm);
    const row_counts failed = rows_of_stream(job_, which.output, runs.failed);
    const bool has_seed = runs.seen == symptom::seed;
    return {show_rows(has_seed ? "fault-free" : "first run", calm, failed),
            show_rows(has_seed ? "failing run" : "second run", failed, calm)};
  }

  /// What the two runs show of a stage that no experiment has found fault with.
  [[nodiscard]] finding describe_only(const suspect& which, const failing_case& runs) const {
    finding found{.stage = stage_of(which).name};
    const std::size_t stage = which.output.stage;
    if (const arrivals rows = input_in(job_, stage, runs.failed, runs.calm); !rows.empty()) {
      if (auto keys = show_keys(job_, stage, rows)) found.exhibits.push_back(std::move(*keys));
      found.exhibits.push_back(show_input("input", job_, stage, rows));
    }
    std::ranges::move(show_outputs(which, runs), std::back_inserter(found.exhibits));
    if (runs.seen == symptom::seed) {
      found.sentences.emplace_back(
          "No experiment on it alone brings that about, so the cause may be something that it "
          "shares with another stage or with the world outside the job.");
      add_leads(found);
      return found;
    }
    // The two runs are the experiment.
    found.kind = cause::impure_code;
    found.sentences.emplace_back(
        runs.seen == symptom::date
            ? "Only the date was changed."
            : "Nothing was changed between the runs. Alone it does not differ again, as when the "
              "first run has filled a static, or used up a source.");
    return found;
  }

  void add_leads(finding& to) const {
    for (const auto& [name, kind] : leads_) {
      to.sentences.push_back(fmt::format(
          "Found on the way, but not shown to be the cause: {}, in '{}'.", to_string(kind), name));
    }
  }

  /// The job has failed or is stuck. Its rows are incomplete, and so cannot be compared.
  finding explain_breakdown() {
    const std::string& problem = whole_.failed.result.problem;
    std::set<std::size_t> relevant;
    for (std::size_t stage = 0; stage < job_.stages().size(); ++stage) {
      if (problem.find("'" + job_.stages()[stage].name + "'") == std::string::npos) continue;
      for (const std::size_t each : stage_and_ancestors(job_, stage)) relevant.insert(each);
    }
    for (const std::size_t stage : relevant) {
      auto found = probe_on_calm_rows(make_, job_, stage, whole_.calm, whole_.seen);
      if (!found) continue;
      if (!found->thrown.empty() && problem.find(found->thrown) != std::string::npos) return *found;
      leads_[found->stage] = found->kind;
    }
    finding found{
        .kind = whole_.seen == symptom::seed ? cause::unknown : cause::impure_code,
        .sentences = {"The run did not come to its end, so its rows cannot be compared."}};
    add_leads(found);
    return found;
  }

  /// It is an invariant that has failed, or only the rows on the way were wrong.
  finding explain_equal_ends() {
    std::set<std::size_t> relevant;
    for (const std::size_t sink : differing_sinks(job_, {}, whole_.calm, whole_.failed)) {
      for (const std::size_t each : stage_and_ancestors(job_, sink)) relevant.insert(each);
    }
    for (const std::size_t stage : relevant) {
      auto found = probe_on_calm_rows(make_, job_, stage, whole_.calm, whole_.seen);
      if (!found) continue;
      if (found->kind == cause::source_does_not_resume && has_lost_rows(stage)) return *found;
      leads_[found->stage] = found->kind;
    }
    finding found{.sentences = {relevant.empty()
                                    ? "Left to run on, every sink ends with the fault-free rows. "
                                      "What is wrong shows only on the way, or not in the rows."
                                    : "Only sinks that are unrepeatable end with other rows, so a "
                                      "difference does not show what is wrong."}};
    if (relevant.empty()) {
      found.remedy = "if a destination overwrites its rows, as a table does, list its sink as "
                     "unrepeatable and judge it with an invariant.";
    }
    add_leads(found);
    return found;
  }

  [[nodiscard]] bool has_lost_rows(std::size_t source) const {
    const row_counts read = rows_of_stream(job_, {source, 0}, whole_.failed);
    return std::ranges::any_of(rows_of_stream(job_, {source, 0}, whole_.calm),
                               [&](const auto& entry) { return !read.contains(entry.first); });
  }

  const subject_maker& make_;
  const simulation::simulation_options& options_;
  const failing_case& whole_;
  plan job_;
  std::size_t sink_ = 0;
  input_set noisy_;

  /// By stage: flaws that an experiment has shown, but nothing has tied to the failure.
  std::map<std::string, cause> leads_;
};

} // namespace

explanation explain(const subject_maker& make, const simulation::simulation_options& options,
                    const failing_case& runs) {
  return investigation{make, options, runs}.run();
}

explanation explain_fluke(const subject_maker& make, const observation& calm) {
  const plan job = make().job;
  std::vector<finding> impure;
  for (std::size_t stage = 0; stage < job.stages().size(); ++stage) {
    auto found = probe_on_calm_rows(make, job, stage, calm, symptom::repetition);
    if (found && found->is_erratic) impure.push_back(std::move(*found));
  }
  if (impure.size() == 1) return {impure.front()};
  finding found{.kind = cause::impure_code,
                .sentences = {"The same seed has gone two ways, and no one stage can be named."}};
  for (const finding& each : impure)
    found.sentences.push_back(fmt::format("'{}' gives other rows each time.", each.stage));
  return {found};
}

} // namespace weir::diagnostics
