#include <weir/actors/topology/definition.hpp>

#include <weir/actors/operators/process/declared_states.hpp>
#include <weir/actors/topology/acker.hpp>
#include <weir/actors/topology/bolt.hpp>
#include <weir/actors/topology/relay.hpp>
#include <weir/actors/topology/spout.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

using detail::grouping_kind;

void require(bool holds, std::string_view name, std::string_view otherwise) {
  if (!holds) throw error{errc::invalid_job, fmt::format("'{}': {}", name, otherwise)};
}

void check_settings(const component_definition& of) {
  const auto* bolt = std::get_if<detail::bolt_definition>(&of.logic);
  require(!of.tick_every || (bolt != nullptr && bolt->ticks), of.name,
          "tick_every needs a bolt with a tick(context&)");
  require(!of.tick_every || *of.tick_every > duration{0}, of.name, "tick_every must be above 0");
  require(of.parallelism != 0U && of.parallelism <= key_groups, of.name,
          fmt::format("parallelism must be from 1 to {}", key_groups));
}

std::string port_name(const component_definition& of, std::size_t stream, std::size_t reader) {
  const std::string stem = of.name + "." + of.streams[stream].name;
  return reader == 0 ? stem : fmt::format("{}/{}", stem, reader + 1);
}

stage outline_of(const topology_definition& topology, const component_definition& component) {
  return {.name = component.name,
          .outputs = ports_of(topology, component),
          .parallelism = component.parallelism,
          .label = component.label};
}

stream_id add_spout(plan& job, const topology_definition& topology, std::size_t index) {
  const component_definition& spout = topology.components[index];
  require(topology.acking || std::get<detail::spout_definition>(spout.logic).saves, spout.name,
          "to run exactly once a spout must be able to go back; give it save() and restore(), or "
          "choose guarantee::at_least_once");
  require(job.stages().size() < tuple_root::most_stages, spout.name,
          "too many stages come before this spout; declare it earlier");
  const std::size_t instances = spout.parallelism.value_or(1);
  const stream_id emitted =
      add_source(job, {.name = spout.name, .columns = {{"stream"}, {"root"}, {"to"}, {"tuple"}}},
                 {.connector = make_spout_connector({spout, topology.acking, job.stages().size()}),
                  .time = {.max_delay = duration{0}}});
  stage& source = job.at(emitted.stage);
  source.parallelism = instances;
  source.label = spout.label;
  // Only the spout knows how to divide what it has saved.
  source.settings["parallelism"] = std::to_string(instances);
  source.takes_feedback = topology.acking.has_value();

  stage relay = outline_of(topology, spout);
  relay.name += "/streams";
  relay.type = "relay";
  relay.parallelism = instances;
  relay.inputs = {{.from = emitted, .route = routing::forward}};
  relay.spec = spout_relay(spout, topology.acking.has_value(), job.stages().size());
  return job.add(std::move(relay));
}

stream_id add_feed(plan& job, const topology_definition& topology, std::size_t index,
                   stream_id feed) {
  const component_definition& component = topology.components[index];
  require(!topology.acking, component.name,
          "only a spout can replay single tuples; choose guarantee::exactly_once to feed bolts "
          "from a stream");
  stage relay = outline_of(topology, component);
  relay.type = "relay";
  relay.inputs = {{.from = feed}};
  relay.spec = stream_relay(component);
  return job.add(std::move(relay));
}

edge edge_for(const plan& job, stream_id from, const detail::grouping& grouping,
              std::string_view bolt) {
  if (grouping.kind == grouping_kind::global) return {.from = from, .route = routing::global};
  if (grouping.kind != grouping_kind::fields)
    return {.from = from, .route = routing::direct, .key = {0}};
  require(!grouping.fields.empty(), bolt, "a fields grouping needs at least one field");
  return {
      .from = from, .route = routing::by_key, .key = job.columns_of(from, grouping.fields, bolt)};
}

stream_id add_bolt(plan& job, const topology_definition& topology, std::size_t index,
                   const std::vector<stream_id>& from) {
  const component_definition& bolt = topology.components[index];
  stage added = outline_of(topology, bolt);
  added.type = "bolt";
  std::vector<bolt_input> inputs;
  for (const subscription_id& each : bolt.inputs) {
    const tuple_stream_definition& stream =
        topology.components[each.component].streams[each.stream];
    const edge link =
        edge_for(job, from.at(inputs.size()), *stream.readers[each.reader], bolt.name);
    bolt_input& input = inputs.emplace_back(bolt_input{.columns = stream.columns});
    if (link.route != routing::direct) {
      input.key = link.key;
      added.settings["key " + std::to_string(inputs.size())] =
          describe_key(job.stream(link.from).columns, link.key);
    }
    added.inputs.push_back(link);
  }
  describe_states(bolt.name,
                  states_of([&] { std::get<detail::bolt_definition>(bolt.logic).make(); }),
                  added.settings);
  added.spec = bolt_spec(bolt, std::move(inputs), topology.acking, job.stages().size());
  return job.add(std::move(added));
}

} // namespace

stream_id add_ackers(plan& job, const topology_definition& topology,
                     const std::vector<stream_id>& from) {
  const acking_options& options = topology.acking.value();
  stage added{.name = "ackers",
              .type = "acker",
              .spec = acker_spec(tree_timeout(options)),
              .parallelism = options.ackers};
  require(options.timeout > duration{0}, added.name, "timeout must be above 0");
  require(options.retry_after >= duration{0}, added.name, "retry_after cannot be negative");
  require(options.max_pending > 0, added.name, "max_pending must be at least 1");
  require(options.tries > 0, added.name, "tries must be at least 1");
  require(options.ackers != 0U && options.ackers <= key_groups, added.name,
          fmt::format("their number must be from 1 to {}", key_groups));
  for (const stream_id acks : from)
    added.inputs.push_back({.from = acks, .route = routing::direct, .key = {0}});
  return job.add(std::move(added));
}

std::optional<std::size_t> component_definition::find_stream(const detail::stream_key& key) const {
  for (std::size_t index = 0; index < streams.size(); ++index) {
    const tuple_stream_definition& each = streams[index];
    if (each.name != key.name) continue;
    if (*each.type == *key.type && each.columns.size() == key.width) [[likely]] {
      return index;
    }
    throw error{errc::invalid_job,
                fmt::format("stream '{}' of '{}' is used for two kinds of tuple; give each kind a "
                            "stream of its own, and each field a value",
                            key.name, name)};
  }
  return std::nullopt;
}

std::vector<stream_info> ports_of(const topology_definition& topology,
                                  const component_definition& component) {
  std::vector<stream_info> ports;
  for (std::size_t stream = 0; stream < component.streams.size(); ++stream) {
    const tuple_stream_definition& each = component.streams[stream];
    for (std::size_t reader = 0; reader < each.readers.size(); ++reader) {
      schema columns = each.columns;
      if (each.readers[reader]) columns.insert(columns.begin(), {{"#to"}, {"#trees"}});
      ports.push_back({.name = port_name(component, stream, reader), .columns = columns});
    }
  }
  if (topology.acking)
    ports.push_back(
        {.name = component.name + "/acks", .columns = {{"to"}, {"edges"}, {"failure"}}});
  return ports;
}

std::size_t port_of(const topology_definition& topology, subscription_id which) {
  std::size_t port = which.reader;
  for (std::size_t stream = 0; stream < which.stream; ++stream)
    port += topology.components[which.component].streams[stream].readers.size();
  return port;
}

stream_id add_component(plan& job, const topology_definition& topology, std::size_t index,
                        const std::vector<stream_id>& from) {
  const component_definition& component = topology.components[index];
  check_settings(component);
  if (std::holds_alternative<detail::spout_definition>(component.logic))
    return add_spout(job, topology, index);
  if (std::holds_alternative<detail::bolt_definition>(component.logic))
    return add_bolt(job, topology, index, from);
  return add_feed(job, topology, index, from.at(0));
}

} // namespace weir
