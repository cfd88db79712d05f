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

  template <class Logic, class... Mailboxes>
  void spawn(typed_address<Mailboxes...> at, std::unique_ptr<Logic> logic, threading thread) {
    static_assert(has_one_of<Logic, Mailboxes...>,
                  "weir: this address is for another kind of actor");
    spawn_untyped(at, std::move(logic), thread);
  }

  /// Mail for an actor that has stopped is dropped.
  template <class Message, class... Mailboxes>
  void send(typed_address<Mailboxes...> to, Message mail) {
    static_assert((std::is_base_of_v<handler<Message>, Mailboxes> && ...),
                  "weir: this actor does not handle this message");
    relay(to, std::move(mail));
  }

  /// Passes on mail that a typed `send` has made elsewhere, such as in another process.
  virtual void relay(address to, message mail) = 0;

  virtual void wake_after(duration delay, recipient<wake> to, wake timer) = 0;

  /// Ends an actor, and tells `watcher` once its logic is destroyed.
  virtual void stop(address which, bool gently, recipient<actor_stopped> watcher) = 0;

  /// A clock that never jumps, for pacing and timeouts.
  [[nodiscard]] virtual duration uptime() const = 0;

  [[nodiscard]] virtual timestamp wall_clock() const = 0;

  /// What `spawn` does once it has checked the address.
  virtual void spawn_untyped(address at, any_actor logic, threading thread) = 0;
};

} // namespace weir
