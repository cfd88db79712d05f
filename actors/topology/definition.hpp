#pragma once

// A topology as its builder has described it, and the stages that it becomes:
//
//   a spout            a source NAME, which keeps the pending tuples, and a relay NAME/streams
//   a graph's stream   a relay NAME
//   a bolt             an operator NAME
//   with acking        one more operator, `ackers`, which reads the last port of all the others
//
// Each subscription has a port of its own, because each copy of a tuple has its own id. On its
// way to a bolt a tuple follows an envelope of two cells: the receiving instance, and its trees.

#include <weir/actors/plan/plan.hpp>
#include <weir/actors/topology/components.hpp>

namespace weir {

struct tuple_stream_definition {
  std::string name;
  schema columns;
  const std::type_info* type = nullptr;

  /// A reader without a grouping is an ordinary stage, and gets tuples without their envelope.
  std::vector<std::optional<detail::grouping>> readers = {};

  /// Of a spout: the stream that takes this one's dead letters.
  std::optional<std::size_t> dead_letters = {};

  /// Dead letters hold the tuple as text, since its type is not known.
  bool dead_as_text = false;
};

/// One reader of one stream of one component.
struct subscription_id {
  std::size_t component = 0;
  std::size_t stream = 0;
  std::size_t reader = 0;
};

struct component_definition {
  std::string name;

  /// Nothing for a stream of the graph.
  std::variant<std::monostate, detail::spout_definition, detail::bolt_definition> logic;

  std::vector<subscription_id> inputs = {};
  std::vector<tuple_stream_definition> streams = {};
  std::optional<std::size_t> parallelism = {};
  std::optional<duration> tick_every = {};
  std::string label = {};

  /// The stream that a tuple is emitted to, or nothing if nobody has asked for it. Throws
  /// `invalid_job` if that stream has tuples of another type.
  [[nodiscard]] std::optional<std::size_t> find_stream(const detail::stream_key& key) const;
};

struct topology_definition {
  /// Nothing if the topology runs exactly once.
  std::optional<acking_options> acking;

  /// Each comes after those that it reads.
  std::vector<component_definition> components;
};

/// A component's outputs, in the order in which `tuple_router` expects them.
std::vector<stream_info> ports_of(const topology_definition& topology,
                                  const component_definition& component);

/// Which of those a subscription reads.
std::size_t port_of(const topology_definition& topology, subscription_id which);

/// Adds the stages of one component, and returns its first port. `from` has the ports that a bolt
/// subscribes to, or the stream that a relay passes on. Throws `invalid_job`.
stream_id add_component(plan& job, const topology_definition& topology, std::size_t index,
                        const std::vector<stream_id>& from);

/// `from` has the last port of every component.
stream_id add_ackers(plan& job, const topology_definition& topology,
                     const std::vector<stream_id>& from);

} // namespace weir
