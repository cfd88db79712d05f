#pragma once

#include <weir/actors/messaging/dispatcher.hpp>

#include <algorithm>
#include <vector>

namespace weir {

/// A timer that can be set again or cancelled. The timers of one actor each need their own `lane`.
/// A wake cannot be called back, so one on its way serves any later deadline too. Otherwise a long
/// timeout that is set anew for every checkpoint would leave thousands waiting.
class actor_timer {
public:
  actor_timer(dispatcher& actors, recipient<wake> owner, std::uint32_t lane)
      : actors_{&actors}, owner_{owner}, token_{std::uint64_t{lane} << 48} {}

  void set(duration delay) {
    const duration now = actors_->uptime();
    due_ = now + std::min(delay, never - now);
    ask_for_wake(now);
  }

  void cancel() { due_ = never; }

  /// Must see every `wake` of its actor.
  [[nodiscard]] bool rings(wake timer) {
    const auto arrived = std::ranges::find(coming_, timer.token, &coming_wake::token);
    if (arrived == coming_.end()) return false;
    const bool is_due = due_ <= arrived->at;
    coming_.erase(arrived);
    is_due ? cancel() : ask_for_wake(actors_->uptime());
    return is_due;
  }

private:
  static constexpr duration never = duration::max();

  struct coming_wake {
    duration at;
    std::uint64_t token;
  };

  void ask_for_wake(duration now) {
    if (due_ == never || (!coming_.empty() && coming_.back().at <= due_)) return;
    coming_.push_back({due_, ++token_});
    actors_->wake_after(std::max(due_ - now, duration{0}), owner_, wake{token_});
  }

  dispatcher* actors_;
  recipient<wake> owner_;
  std::uint64_t token_;
  duration due_ = never;

  /// The soonest is last.
  std::vector<coming_wake> coming_;
};

} // namespace weir
