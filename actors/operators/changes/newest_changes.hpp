#pragma once

#include <weir/actors/operators/keyed_rows.hpp>
#include <weir/state/keyed/keyed_store.hpp>

namespace weir {

/// For each key, a value that the newest change by event time has given it, in whatever order the
/// changes arrive. A deletion leaves a tombstone, for as long as an older change can still come.
class newest_changes {
public:
  /// What precedes a stored value: the time and rank of its change.
  static constexpr std::size_t header_bytes = 16;

  explicit newest_changes(operator_context& context);

  /// Empty if there is none. Valid until the key changes, or until `compact`.
  std::string_view find(const state_key& key);

  /// The time and rank of the key's newest change, with its value as the row, or a count of -1.
  std::optional<record> last_change(const state_key& key);

  /// The same for a value that `scan` has found.
  static record change_in(std::string_view stored);
  keyed_store::cursor scan() { return values_.scan(); }

  /// An empty `value` deletes the key. Returns false if a newer change is known; otherwise
  /// `replaced`, if given, gets the value that the key had.
  bool apply(const keyed_record& change, std::string_view value, byte_buffer* replaced = nullptr);

  /// Frees the tombstones that the changes' watermark has passed.
  step forget_before(timestamp watermark);

  void prefetch(const state_key& key) const { values_.prefetch(key); }
  void prefetch_value(const state_key& key) const { values_.prefetch_value(key); }

  bool compact() { return values_.compact() || tombstones_.compact(); }
  void save(snapshot& to);

  /// A `rewrite` gets the values with their headers.
  void restore(keyed_restore from);

  /// Counts tombstones too.
  [[nodiscard]] std::size_t size() const { return values_.size(); }

private:
  operator_context& context_;
  keyed_store values_;
  time_queue tombstones_;

  queue_slices slices_;
  byte_buffer value_;
};

/// The upserts of an operator's first input that wait for the watermark, in event-time order.
class waiting_changes {
public:
  explicit waiting_changes(operator_context& context);

  /// Its count is 1, 0 or -1.
  void push(const record& change);

  [[nodiscard]] timestamp next_time() const { return queue_.next_time(); }
  [[nodiscard]] bool has_before(timestamp limit) const { return next_time() < limit; }

  /// The first few with times below `limit`, valid until the next call.
  std::span<const record> take_before(timestamp limit);

  bool compact() { return queue_.compact(); }
  void save(snapshot& to) { queue_.save(to); }
  void restore(restored_state& from);

  [[nodiscard]] std::size_t size() const { return queue_.size(); }

private:
  operator_context& context_;

  /// An entry is one byte for the count, and then the row.
  time_queue queue_;
  queue_slices slices_;
  std::vector<record> taken_;
  byte_buffer entry_;
};

} // namespace weir
