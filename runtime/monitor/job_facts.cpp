#include <weir/runtime/monitor/job_facts.hpp>

#include <weir/actors/plan/rejected_rows.hpp>
#include <weir/actors/plan/stage_settings.hpp>
#include <weir/runtime/lowering/explain.hpp>

#include <algorithm>

namespace weir {
namespace {

stage_facts facts_of_stage(const plan& job, const stage& which, const concealer& conceal) {
  stage_facts facts;
  const auto note_columns = [&](const stream_info& rows) {
    for (const column& each : rows.columns) facts.columns.push_back(each.name);
  };
  if (const auto* source = std::get_if<source_spec>(&which.spec)) {
    facts = {.paced = source->rate.has_value(),
             .max_delay = source->time.max_delay,
             .idle_after = source->time.idle_after,
             .wall_clock_lag = source->time.wall_clock_lag,
             .location = conceal(source->connector->location()),
             .is_internal = sink_of_rejected_source(which.name).has_value()};
    note_columns(which.outputs.at(source_spec::rows_port));
  } else if (const auto* sink = std::get_if<sink_spec>(&which.spec)) {
    facts.paced = sink->rate.has_value();
    note_columns(job.stream(which.inputs.at(0).from));
  } else {
    facts.stateful = std::get<operator_spec>(which.spec).stateful;
  }
  for (const edge& input : which.inputs) {
    if (!input.aligned) facts.untimed_inputs.push_back(facts.reads.size());
    facts.reads.push_back(job.stream(input.from).name);
  }
  const auto step = which.settings.find(step_note);
  if (step != which.settings.end() && !is_digest(step->second)) facts.step = conceal(step->second);
  return facts;
}

} // namespace

std::vector<stage_facts> stage_facts_of(const plan& job, const concealer& conceal) {
  std::vector<stage_facts> all;
  all.reserve(job.stages().size());
  for (const stage& each : job.stages()) all.push_back(facts_of_stage(job, each, conceal));
  return all;
}

std::vector<view_facts> view_facts_of(const logical::job& steps, const plan& job,
                                      const concealer& conceal) {
  std::vector<view_facts> views;
  views.reserve(steps.views.size());
  for (const logical::view_text& each : steps.views)
    views.push_back({each.name, conceal(each.sql)});

  const std::vector<std::string> plans = explain_each_root(steps);
  for (std::size_t root = 0; root < steps.roots.size(); ++root) {
    const std::string& name = steps.roots[root].from->name;
    const auto sink = std::ranges::find_if(job.stages(), [&](const stage& each) {
      return each.name == name && std::holds_alternative<sink_spec>(each.spec);
    });
    if (steps.roots[root].as<logical::sink>() == nullptr || sink == job.stages().end()) continue;
    auto view = std::ranges::find(views, name, &view_facts::name);
    if (view == views.end()) view = views.insert(view, {name});
    view->plan = conceal(plans[root]);
    view->sink = static_cast<std::size_t>(sink - job.stages().begin());
  }
  return views;
}

} // namespace weir
