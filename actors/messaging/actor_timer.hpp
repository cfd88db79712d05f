#pragma once

#include <weir/actors/messaging/dispatcher.hpp>

namespace weir {

/// A timer that can be set again or cancelled. The timers of one actor each need their own `lane`.
class actor_timer {
public:
  actor_timer(dispatcher& actors, recipient<wake> owner, std::uint32_t lane)
      : actors_{&actors}, owner_{owner}, token_{std::uint64_t{lane} << 48} {}

  void set(duration delay) { actors_->wake_after(delay, owner_, wake{++token_}); }
  void cancel() { ++token_; }
  [[nodiscard]] bool rings(wake timer) const { return timer.token == token_; }

private:
  dispatcher* actors_;
  recipient<wake> owner_;
  std::uint64_t token_;
};

} // namespace weir
