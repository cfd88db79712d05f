#pragma once

#include <weir/actors/messaging/protocol.hpp>

namespace weir {

enum class threading : std::uint8_t {
  /// Shares the scheduler's threads, and so must never block.
  shared,
  /// Has a thread of its own, for I/O.
  own,
};

/// The actors of one node, and their clock. Any thread may call.
class dispatcher {
public:
  virtual ~dispatcher() = default;

  virtual void spawn(address at, any_actor logic, threading thread) = 0;

  /// Mail for an actor that has stopped is dropped.
  virtual void send(address to, message mail) = 0;

  virtual void wake_after(duration delay, address to, wake timer) = 0;

  /// Ends an actor, and tells `watcher` once its logic is destroyed.
  virtual void stop(address which, bool gently, address watcher) = 0;

  /// A clock that never jumps, for pacing and timeouts.
  [[nodiscard]] virtual duration uptime() const = 0;

  [[nodiscard]] virtual timestamp wall_clock() const = 0;
};

} // namespace weir
