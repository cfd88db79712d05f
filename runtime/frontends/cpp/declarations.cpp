#include <weir/runtime/frontends/cpp/declarations.hpp>

#include <weir/runtime/frontends/cpp/marked_results.hpp>
#include <weir/runtime/lowering/lower.hpp>
#include <weir/state/files/file_system.hpp>

#include <set>

namespace weir {
namespace detail {
namespace {

/// `OWNER/KIND`, numbered if it is taken, where `OWNER` is the named node that `from` comes from.
std::string made_up_name(const logical::relation& from, const std::string& kind,
                         std::set<std::string>& taken) {
  const std::string& upstream = from.from->name;
  const std::string stem = upstream.substr(0, upstream.find('/')) + "/" + kind;
  std::string name = stem;
  for (int number = 2; !taken.insert(name).second; ++number) name = stem + std::to_string(number);
  return name;
}

logical::relation other_port(const declaration& which, const logical::relation& of) {
  logical::relation port{of.from, which.port()};
  if (which.options.parallelism || which.options.align || !which.options.label.empty()) {
    throw error{errc::invalid_job,
                "'" + name_of(port) +
                    "' is only an output of another stage; set parallelism, label or alignment on "
                    "the source, operator, spout or bolt itself"};
  }
  return port;
}

logical::job make_nodes(const graph_declarations& graph, file_system& files, bool checking) {
  logical::job job;
  std::set<std::string> made_up;
  const auto make_node = [&](const declaration& next) {
    planning known{.files = &files, .checking = checking};
    for (const std::size_t input : next.inputs) known.inputs.push_back(job.roots[input]);
    if (next.port) return other_port(next, known.inputs[0]);
    if (next.expand) {
      known.inputs = {next.expand(known)};
      // A view's own stage may have this name.
      made_up.insert(next.name + "/changes");
    }

    logical::operation op = next.operation(known);
    if (!next.name.empty()) return make(std::move(op), known.inputs, next.name, next.options);
    if (next.kind.empty()) {
      const std::string line = describe(op, known.inputs);
      throw error{errc::invalid_job,
                  "every " + line.substr(0, line.find_first_of(" ,")) + " needs a name"};
    }
    return make(std::move(op), known.inputs, made_up_name(known.inputs[0], next.kind, made_up),
                next.options);
  };
  for (const declaration& next : graph.list) job.roots.push_back(make_node(next));
  if (graph.last) job.roots.push_back(make_node(*graph.last));
  show_marks_to_functions(job);
  return job;
}

template <class Change>
void change_options(const stream_handle& of, Change change) {
  declaration& target = of.graph->list[of.index];
  change(target.options);
  if (target.completes_input) change(of.graph->list[target.inputs[0]].options);
}

} // namespace

stream_handle declare(const std::shared_ptr<graph_declarations>& graph,
                      const std::vector<stream_handle>& inputs, declaration added) {
  for (const stream_handle& input : inputs) {
    if (input.graph != graph) {
      throw error{errc::invalid_job, "a stream of graph '" + input.graph->name +
                                         "' cannot meet one of graph '" + graph->name +
                                         "'; read both in one graph"};
    }
    added.inputs.push_back(input.index);
  }
  graph->list.push_back(std::move(added));
  return {graph, graph->list.size() - 1};
}

stream_handle declare(const std::vector<stream_handle>& inputs, declaration added) {
  return declare(inputs.at(0).graph, inputs, std::move(added));
}

stream_handle declare(const std::vector<stream_handle>& inputs, std::string name,
                      logical::operation op, std::string kind) {
  auto known = [op = std::move(op)](const planning& /*known*/) { return op; };
  return declare(inputs, {std::move(name), std::move(known), std::move(kind)});
}

stream_handle port_of(const stream_handle& of, std::function<std::size_t()> port) {
  return declare({of}, {.port = std::move(port)});
}

stream_handle port_of(const stream_handle& of, std::size_t port) {
  return port_of(of, [port] { return port; });
}

void set_parallelism(const stream_handle& of, std::size_t instances) {
  change_options(of, [&](logical::node_options& options) { options.parallelism = instances; });
}

void set_label(const stream_handle& of, const std::string& label) {
  change_options(of, [&](logical::node_options& options) { options.label = label; });
}

void set_alignment(const stream_handle& of, std::optional<duration> lead) {
  change_options(of, [&](logical::node_options& options) {
    options.align = lead ? alignment{.lead = *lead} : alignment{.enabled = false};
  });
}

} // namespace detail

graph::graph(std::string name) : declared_{std::make_shared<detail::graph_declarations>()} {
  declared_->name = std::move(name);
}

const std::string& graph::name() const { return declared_->name; }

void graph::check() const { lower(detail::make_nodes(*declared_, real_file_system(), true)); }

logical::job logical_plan_of(const graph& job) {
  return detail::make_nodes(*job.declarations(), real_file_system(), false);
}

plan plan_of(const graph& job) { return lower(logical_plan_of(job)); }

plan plan_of(const graph& job, file_system& input_files) {
  return lower(detail::make_nodes(*job.declarations(), input_files, false));
}

run_options with_state_dir(run_options options, const graph& job) {
  if (options.state_dir.empty()) options.state_dir = job.name() + ".state";
  return options;
}

} // namespace weir
