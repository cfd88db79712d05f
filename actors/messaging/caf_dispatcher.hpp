#pragma once

#include <weir/actors/messaging/dispatcher.hpp>

#include <functional>

namespace caf {
class actor_system;
} // namespace caf

namespace weir {

/// The node of a worker's dispatcher, whose actors get a new number each time that it joins.
inline constexpr node_id any_worker = UINT32_MAX;

struct dispatcher_options {
  node_id node = 0;

  /// The system runs on CAF's test scheduler: no actor gets a thread, and the wall clock is this
  /// time plus the system's virtual one.
  std::optional<timestamp> simulated_from;

  /// Takes the mail for other nodes that no actor here takes, on the sender's thread.
  std::function<void(address, message)> send_remote;

  /// Called on an actor's turn before it handles a message. What it throws fails that actor.
  std::function<void(address, const message&)> before_delivery;

  /// Told the CAF id of each new actor.
  std::function<void(address, std::uint64_t)> on_spawn;
};

/// Runs each actor as a CAF typed actor of `system`, which must outlive the result. Destroying the
/// result stops the actors that are left; it waits for them unless the system is simulated.
std::unique_ptr<dispatcher> make_dispatcher(caf::actor_system& system, dispatcher_options options);

/// The same on an actor system of its own, with this many scheduler threads.
std::unique_ptr<dispatcher> make_dispatcher(std::size_t threads, dispatcher_options options = {});

} // namespace weir
