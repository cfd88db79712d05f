#pragma once

#include <weir/state/keyed/state_key.hpp>
#include <weir/state/keyed/time_queue.hpp>

#include <vector>

namespace weir {

/// Timers that each name a key. They are taken a slice at a time, so that the keys' state can be
/// fetched ahead, and so that the caller can send its results and compact up between slices.
class due_timers {
public:
  struct timer {
    timestamp time;
    state_key key;
  };

  due_timers(block_manager& manager, const keyed_options& options)
      : queue_{manager, "timers", options} {}

  void set(timestamp time, const state_key& key) {
    // As the rank, the hash decides most ties without a look at the keys.
    queue_.push(time, key.hash(), key.hash(), key.bytes());
  }

  /// The first few timers up to `limit`, valid until the next call. Equal ones fire as one.
  std::span<const timer> take_through(timestamp limit);

  time_queue& queue() { return queue_; }
  [[nodiscard]] const time_queue& queue() const { return queue_; }

private:
  time_queue queue_;
  std::vector<record> taken_;
  byte_buffer keys_;
  std::vector<timer> timers_;

  std::optional<timestamp> latest_time_;
  byte_buffer latest_key_;
};

} // namespace weir
