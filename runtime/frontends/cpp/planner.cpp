#include <weir/runtime/frontends/cpp/planner.hpp>

#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/state/files/file_system.hpp>

#include <algorithm>

namespace weir {

plan plan_of(const graph& job) { return plan_of(job, real_file_system()); }

plan plan_of(const graph& job, file_system& input_files) {
  detail::planner making{.files = &input_files};
  making.run(*job.steps());
  return std::move(making.job);
}

run_options with_state_dir(run_options options, const graph& job) {
  if (options.state_dir.empty()) options.state_dir = job.name() + ".state";
  return options;
}

namespace detail {
namespace {

void add_setting(const stream_handle& of, std::function<void(stage&)> apply) {
  of.graph->entries[of.step].settings.push_back(std::move(apply));
}

} // namespace

void planner::run(const graph_steps& steps) {
  for (const graph_steps::entry& entry : steps.entries) {
    std::vector<stream_id> inputs;
    inputs.reserve(entry.inputs.size());
    for (const std::size_t step : entry.inputs) inputs.push_back(results[step]);

    const std::size_t first = job.stages().size();
    results.push_back(entry.add(*this, inputs));
    if (first == job.stages().size() && !entry.settings.empty()) {
      throw error{errc::invalid_job,
                  "'" + job.stream(results.back()).name +
                      "' is only an output of another stage; set parallelism, label or alignment "
                      "on the source, operator, spout or bolt itself"};
    }
    for (std::size_t index = first; index < job.stages().size(); ++index) {
      for (const auto& apply : entry.settings) apply(job.at(index));
    }
  }
}

std::string planner::made_up_name(stream_id from, const std::string& part) const {
  const std::string& upstream = job.stages()[from.stage].name;
  const std::string stem = upstream.substr(0, upstream.find('/')) + "/" + part;
  std::string name = stem;
  const auto is_named = [&](const stage& each) { return each.name == name; };
  for (int number = 2; std::ranges::any_of(job.stages(), is_named); ++number) {
    name = stem + std::to_string(number);
  }
  return name;
}

stream_id planner::add_function(stream_id from, const std::string& name, const std::string& type,
                                const batch_function& function) {
  stream_info result = job.stream(from);
  result.name = name.empty() ? made_up_name(from, type) : name;
  result.columns = function.result;
  result.changelog.reset();
  return add_transform(job, type, from, std::move(result), function.apply);
}

stream_handle declare_root(const std::shared_ptr<graph_steps>& graph, graph_step step) {
  graph->entries.push_back({.add = std::move(step)});
  return {graph, graph->entries.size() - 1};
}

stream_handle declare(const std::vector<stream_handle>& inputs, graph_step step) {
  const std::shared_ptr<graph_steps>& graph = inputs.at(0).graph;
  std::vector<std::size_t> steps;
  for (const stream_handle& input : inputs) {
    if (input.graph != graph) {
      throw error{errc::invalid_job, "a stream of graph '" + input.graph->name +
                                         "' cannot meet one of graph '" + graph->name +
                                         "'; read both in one graph"};
    }
    steps.push_back(input.step);
  }
  stream_handle result = declare_root(graph, std::move(step));
  graph->entries.back().inputs = std::move(steps);
  return result;
}

stream_handle port_of(const stream_handle& of, std::size_t port) {
  return declare({of}, [port](planner& /*making*/, const std::vector<stream_id>& inputs) {
    return stream_id{inputs[0].stage, port};
  });
}

stream_handle declare_join(const join_declaration& join, join_adder add) {
  const join_inputs outline{.left_on = join.left.key,
                            .right_on = join.right.key,
                            .how = join.how,
                            .shape = join_shape::nested};
  return declare({join.left.rows, join.right.rows},
                 [outline, name = join.name, combine = join.combine,
                  add = std::move(add)](planner& making, const std::vector<stream_id>& inputs) {
                   join_inputs sides = outline;
                   sides.left = inputs[0];
                   sides.right = inputs[1];
                   const stream_id pairs = add(making.job, name, sides);
                   const stream_id results = making.add_function(pairs, {}, "map", combine);
                   // The results of a table join keep its first column, and with that its order.
                   making.job.at(results.stage).outputs[0].changelog =
                       making.job.stream(pairs).changelog;
                   return results;
                 });
}

void set_parallelism(const stream_handle& of, std::size_t instances) {
  add_setting(of, [instances](stage& each) {
    if (instances == 0 || instances > key_groups) {
      throw error{errc::invalid_job, "the parallelism of '" + each.name + "' must be from 1 to " +
                                         std::to_string(key_groups) + ", not " +
                                         std::to_string(instances)};
    }
    each.parallelism = instances;
  });
}

void set_label(const stream_handle& of, std::string label) {
  add_setting(of, [label = std::move(label)](stage& each) { each.label = label; });
}

void set_alignment(const stream_handle& of, std::optional<duration> lead) {
  add_setting(of, [lead](stage& each) {
    if (lead && *lead < duration::zero()) {
      throw error{errc::invalid_job, "the alignment of '" + each.name + "' cannot be negative"};
    }
    if (auto* spec = std::get_if<operator_spec>(&each.spec)) {
      spec->align = lead ? alignment{.lead = *lead} : alignment{.enabled = false};
    }
  });
}

} // namespace detail
} // namespace weir
