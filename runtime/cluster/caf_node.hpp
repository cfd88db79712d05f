#pragma once

#include <weir/runtime/cluster/guarded_middleman.hpp>
#include <weir/runtime/execution/host_port.hpp>

#include <caf/actor_system.hpp>
#include <caf/logger.hpp>
#include <caf/typed_actor.hpp>

#include <variant>

namespace weir {

// All that one node may say to another.

/// One end of a link. It takes the packets of the other end, in order.
using link_end_handle = caf::typed_actor<caf::reacts_to<std::string>>;

/// What a node publishes. It answers a caller's end of a link with a new end of its own.
using door_handle =
    caf::typed_actor<caf::replies_to<caf::open_atom, link_end_handle>::with<link_end_handle>>;

struct remote_door {
  door_handle door;

  /// The address from which this node reaches it.
  std::string local_host;
};

/// A thread that spawns or awaits an actor is left holding the system's logger, for which the
/// system's destructor waits. This lets go of it at the end of a scope.
struct logger_release {
  ~logger_release() { caf::logger::set_current_actor_system(nullptr); }
};

/// An actor system that other processes can reach, or that reaches them. Any thread may call.
class caf_node {
public:
  caf_node(link_security security, const tuning& limits, refusal_handler on_refusal);

  caf::actor_system& system() { return system_; }
  [[nodiscard]] const middleman_config& config() const { return config_; }

  /// Returns the port. Throws if it cannot listen there.
  std::uint16_t publish(const door_handle& door, const host_port& where);

  /// Blocks for as long as the kernel tries to connect, but holds up no other call.
  std::variant<remote_door, link_closed> remote_actor(const std::string& where);

  /// Ends all connections, for good.
  void disconnect();

private:
  middleman_config config_;
  caf::actor_system system_;
};

} // namespace weir
