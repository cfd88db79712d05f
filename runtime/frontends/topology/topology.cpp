#include <weir/runtime/frontends/topology/topology.hpp>

#include <weir/actors/topology/definition.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/serialization/base/suggest.hpp>

namespace weir {
namespace {

component_definition& component_of(const detail::tuple_stream_handle& handle) {
  return handle.topology->components[handle.component];
}

/// The port is not known before all the component's readers are.
detail::stream_handle subscribe(const detail::tuple_stream_handle& to,
                                std::optional<detail::grouping> how) {
  auto& readers = component_of(to).streams[to.stream].readers;
  const subscription_id which{to.component, to.stream, readers.size()};
  readers.push_back(std::move(how));
  return detail::port_of({to.graph, to.declaration},
                         [topology = to.topology, which] { return port_of(*topology, which); });
}

void require_same_graph(const graph& own, const std::shared_ptr<detail::graph_declarations>& other,
                        const std::string& reader) {
  if (own.declarations() == other) return;
  throw error{errc::invalid_job, "'" + reader + "' of topology '" + own.name() +
                                     "' cannot read a stream of '" + other->name + "'"};
}

} // namespace

topology::topology(std::string name, guarantee promised, const acking_options& acking)
    : graph{std::move(name)}, definition_{std::make_shared<topology_definition>()} {
  if (promised == guarantee::at_least_once) definition_->acking = acking;
}

detail::tuple_stream_handle topology::add(std::string name, default_output output,
                                          const std::vector<detail::stream_handle>& feeds) {
  const std::size_t index = definition_->components.size();
  definition_->components.push_back(
      {.name = std::move(name),
       .streams = {{std::string{detail::default_stream}, std::move(output.columns), output.type}}});
  const auto constant = [](logical::operation op) {
    return [op = std::move(op)](const detail::planning& /*known*/) { return op; };
  };
  const detail::stream_handle added = detail::declare(
      declarations(), feeds,
      {definition_->components.back().name, constant(logical::component{definition_, index})});
  if (definition_->acking) {
    std::optional<detail::declaration>& ackers = declarations()->last;
    if (!ackers) ackers = {"ackers", constant(logical::ackers{definition_})};
    const auto last_port = [topology = definition_, index] {
      return ports_of(*topology, topology->components[index]).size() - 1;
    };
    ackers.value().inputs.push_back(port_of(added, last_port).index);
  }
  return {declarations(), definition_, added.index, index};
}

detail::tuple_stream_handle topology::add_spout(std::string name, default_output output,
                                                detail::spout_definition logic) {
  detail::tuple_stream_handle added = add(std::move(name), std::move(output), {});
  component_of(added).logic = std::move(logic);
  return added;
}

detail::tuple_stream_handle
topology::add_bolt(std::string name, default_output output, detail::bolt_definition logic,
                   const std::vector<detail::subscription_handle>& inputs) {
  for (const auto& input : inputs) require_same_graph(*this, input.from.graph, name);
  std::vector<subscription_id> subscriptions;
  std::vector<detail::stream_handle> ports;
  for (const auto& input : inputs) {
    const detail::tuple_stream_handle& from = input.from;
    subscriptions.push_back(
        {from.component, from.stream, component_of(from).streams[from.stream].readers.size()});
    ports.push_back(subscribe(from, input.how));
  }
  detail::tuple_stream_handle added = add(std::move(name), std::move(output), ports);
  component_of(added).logic = std::move(logic);
  component_of(added).inputs = std::move(subscriptions);
  return added;
}

detail::tuple_stream_handle topology::add_feed(std::string name, default_output output,
                                               const detail::stream_handle& from) {
  require_same_graph(*this, from.graph, name);
  return add(std::move(name), std::move(output), {from});
}

row_view dynamic_row::from(std::string_view field) const {
  if (const auto index = find_column(*columns_, field)) {
    cell_reader cells = cells_.cells();
    cells.skip(*index);
    return row_view{cells.rest()};
  }
  std::vector<std::string> known;
  for (const column& each : *columns_) known.push_back(each.name);
  throw error{errc::invalid_job,
              "the tuple has no field '" + std::string{field} + "'" + suggest(field, known)};
}

namespace detail {

const schema& tuple_stream_handle::columns() const {
  return component_of(*this).streams[stream].columns;
}

stream_handle tuple_stream_handle::records() const { return subscribe(*this, std::nullopt); }

stream_handle tuple_stream_handle::dead_letters(schema columns, bool as_text) const {
  component_definition& spout = component_of(*this);
  if (!std::holds_alternative<spout_definition>(spout.logic)) {
    throw error{errc::invalid_job, "'" + spout.name +
                                       "' has no dead letters; ask the spout that its tuples "
                                       "descend from"};
  }
  const tuple_stream_handle letters =
      sibling(spout.streams[stream].name + ".dead", typeid(void), std::move(columns));
  spout.streams[stream].dead_letters = letters.stream;
  spout.streams[stream].dead_as_text = as_text;
  return letters.records();
}

tuple_stream_handle tuple_stream_handle::sibling(const std::string& name,
                                                 const std::type_info& type, schema columns) const {
  component_definition& owner = component_of(*this);
  const std::optional<std::size_t> known = owner.find_stream({name, &type, columns.size()});
  if (!known) owner.streams.push_back({name, std::move(columns), &type});
  return {graph, topology, declaration, component, known.value_or(owner.streams.size() - 1)};
}

void tuple_stream_handle::set_parallelism(std::size_t instances) const {
  component_of(*this).parallelism = instances;
}

void tuple_stream_handle::set_label(std::string label) const {
  component_of(*this).label = std::move(label);
}

void tuple_stream_handle::set_tick(duration every) const { component_of(*this).tick_every = every; }

} // namespace detail
} // namespace weir
