#include <weir/runtime/diagnosis/observation.hpp>

#include <weir/runtime/diagnosis/pretended_date.hpp>

#include <algorithm>

namespace weir::diagnostics {
namespace {

observation observe(simulation::subject job, simulation::simulation_options options,
                    simulation::run_order order,
                    std::optional<std::vector<simulation::fault>> script) {
  job.invariant = nullptr;
  options.state_empties = false;
  for (const stage& each : job.job.stages()) options.unrepeatable.insert(each.name);
  observation seen;
  order.tap = seen.moved.tap();
  order.found = &seen.found;
  std::optional<pretended_date> pretended;
  if (order.date) pretended.emplace(*order.date);
  seen.result = run_subject(job, options, order, std::move(script));
  return seen;
}

} // namespace

observation observe_calm(const subject_maker& make, simulation::simulation_options options,
                         std::optional<timestamp> date) {
  return observe(make(), std::move(options), {.date = date}, std::vector<simulation::fault>{});
}

observation observe_seed(const subject_maker& make, simulation::simulation_options options,
                         const simulation::job_size& size, std::uint64_t seed,
                         std::optional<std::vector<simulation::fault>> script) {
  const simulation::reference sized{.size = size};
  return observe(make(), std::move(options), {.seed = seed, .against = &sized}, std::move(script));
}

std::vector<std::size_t> differing_sinks(const plan& job, const std::set<std::string>& unrepeatable,
                                         const observation& one, const observation& other) {
  std::vector<std::size_t> sinks;
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    const stage& each = job.stages()[index];
    if (!std::holds_alternative<sink_spec>(each.spec) || unrepeatable.contains(each.name)) continue;
    if (!simulation::describe_difference(one.found.rows.at(each.name),
                                         other.found.rows.at(each.name), true)
             .empty())
      sinks.push_back(index);
  }
  return sinks;
}

arrivals input_in(const plan& job, std::size_t stage, const observation& run,
                  const observation& calm) {
  arrivals rows = run.moved.received(job, stage);
  const std::vector<edge>& inputs = job.stages()[stage].inputs;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].route != routing::direct) continue;
    arrivals once = rows;
    const auto copies = std::erase_if(
        once, [&](const arrival& each) { return each.input == input && each.receiver > 0; });
    if (copies == 0 || net_rows(job, stage, input, once) !=
                           net_rows(job, stage, input, calm.moved.received(job, stage)))
      continue;
    for (arrival& each : once) each.to_all = each.to_all || each.input == input;
    rows = std::move(once);
  }
  return rows;
}

input_set differing_inputs(const plan& job, const observation& calm, const observation& other) {
  input_set differing;
  for (std::size_t stage = 0; stage < job.stages().size(); ++stage) {
    const arrivals ones = calm.moved.received(job, stage);
    const arrivals others = input_in(job, stage, other, calm);
    for (std::size_t input = 0; input < job.stages()[stage].inputs.size(); ++input) {
      if (net_rows(job, stage, input, ones) != net_rows(job, stage, input, others))
        differing.emplace(stage, input);
    }
  }
  return differing;
}

std::vector<suspect> suspects_behind(const plan& job, std::size_t sink, const input_set& differing,
                                     const input_set& noisy) {
  // By stage: the port that differs, and whether only noisy inputs lead from it to the sink.
  std::map<std::size_t, std::pair<std::size_t, bool>, std::greater<>> reached{{sink, {0, false}}};
  std::vector<suspect> likely;
  std::vector<suspect> others;
  // Inputs come before their readers, so what is added here is still to be visited.
  for (const auto& [stage, way] : reached) {
    const std::vector<edge>& inputs = job.stages()[stage].inputs;
    bool has_same_input = true;
    bool is_cleared = false;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      if (!differing.contains({stage, input})) continue;
      const stream_id from = inputs[input].from;
      const bool is_noise =
          noisy.contains({stage, input}) || job.stages()[from.stage].type == "partial";
      has_same_input = false;
      is_cleared = is_cleared || !is_noise;
      const std::pair onward{from.port, way.second || is_noise};
      if (!reached.emplace(from.stage, onward).second && !onward.second)
        reached[from.stage] = onward;
    }
    if (!is_cleared) (way.second ? others : likely).push_back({{stage, way.first}, has_same_input});
  }
  std::ranges::reverse(likely);
  likely.insert(likely.end(), others.begin(), others.end());
  return likely;
}

} // namespace weir::diagnostics
