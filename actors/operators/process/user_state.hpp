#pragma once

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/process/state_catalog.hpp>
#include <weir/state/keyed/sorted_store.hpp>
#include <weir/state/keyed/time_queue.hpp>

namespace weir {

/// The states and timers of a user's operator, for all keys, seen through one key at a time.
///
/// Everything is in one sorted store, under the key followed by the id of the state. Timers are
/// entries there too, which is how they are deduplicated and cancelled; a queue for each clock says
/// when to look. An entry that expires has one sweep in the event-time queue, however often it is
/// rewritten: a sweep that comes too early queues itself again.
class user_state final : public detail::key_state {
public:
  explicit user_state(operator_context& context);

  /// Says whose call this is, and its event time. `key` must stay valid.
  void select(key_hash hash, row_view key, timestamp time);

  /// Judges a state's layout now, rather than when it is first used.
  void declare(const detail::state_declaration& state) { catalog_.find(state); }

  /// Drops the states of a key that no record will have again, unless a timer still needs them.
  void release_key();

  std::optional<row_view> get(const detail::state_declaration& state, row_view key) override;
  void put(const detail::state_declaration& state, row_view key, row_view value) override;
  bool erase(const detail::state_declaration& state, row_view key) override;
  void clear(const detail::state_declaration& state) override;
  std::size_t size(const detail::state_declaration& state) override;
  void for_each(const detail::state_declaration& state, const detail::key_range& range,
                const visitor& visit) override;
  void push_back(const detail::state_declaration& state, row_view value) override;
  std::optional<row_view> pop_front(const detail::state_declaration& state) override;
  void set_timer(const timer& wanted) override;
  void cancel_timer(const timer& unwanted) override;

  struct due_timer {
    timer fired;
    key_hash hash = 0;
    row_view key;

    /// Later than `fired.at` if that was already past when it was set.
    timestamp due;
  };

  [[nodiscard]] timestamp next_due(timer_clock clock) const { return queue_of(clock).next_time(); }

  /// Takes the first of the clock's queue. Nothing if that was a sweep, or a cancelled timer.
  std::optional<due_timer> take_due(timer_clock clock);

  [[nodiscard]] std::size_t entries() const { return store_.size(); }
  [[nodiscard]] std::size_t queued() const { return event_queue_.size() + wall_queue_.size(); }

  bool compact() { return store_.compact() || event_queue_.compact() || wall_queue_.compact(); }
  void save(snapshot& to);
  void restore(const keyed_restore& from);

private:
  [[nodiscard]] const time_queue& queue_of(timer_clock clock) const {
    return clock == timer_clock::event_time ? event_queue_ : wall_queue_;
  }

  state_key key_for(std::uint32_t state_id);
  state_key key_for(const detail::state_declaration& state) {
    return key_for(catalog_.find(state).id);
  }
  row_view value_in(const detail::state_declaration& state, std::string_view stored);
  std::string_view subkey_of(const detail::state_declaration& state, row_view key);
  std::string_view subkey_of(const timer& which);
  void for_each_element(const detail::state_declaration& state, const visitor& visit);
  void put_at(const detail::state_declaration& state, std::string_view subkey, row_view value);
  void enqueue(time_queue& queue, timestamp due, row_rank rank, const state_key& key,
               std::string_view subkey);
  void sweep(const state_key& key, std::string_view subkey, timestamp due);

  state_catalog catalog_;
  sorted_store store_;
  time_queue event_queue_;
  time_queue wall_queue_;

  key_hash hash_ = 0;
  row_view key_;
  timestamp time_;

  byte_buffer key_bytes_;
  byte_buffer subkey_bytes_;
  byte_buffer value_bytes_;
  byte_buffer queued_bytes_;
};

} // namespace weir
