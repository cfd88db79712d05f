#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/operators/windows/aggregation.hpp>
#include <weir/state/keyed/sorted_store.hpp>
#include <weir/state/keyed/time_queue.hpp>

#include <functional>

namespace weir {

/// Counts the distinct values of some columns in each key's window, exactly.
///
/// Values wait for the watermark, and then enter a set for their key. Each is an entry of its own,
/// so a huge set is never copied, merged or written whole. Windows that overlap slide over one
/// set, which a value leaves when the window's start passes its newest row. Any other window has a
/// set to itself, which its operator has forgotten when it closes.
class distinct_values {
public:
  /// The start of the session that a key has at a time.
  using session_finder = std::function<timestamp(const state_key& key, timestamp time)>;

  /// Without a finder, it serves fixed windows.
  distinct_values(operator_context& context, std::vector<std::size_t> columns, bool overlaps,
                  session_finder session_of = {});

  [[nodiscard]] bool wanted() const { return !columns_.empty(); }

  void add(const state_key& key, aggregation::row_list rows) {
    if (wanted()) add_waiting(key, rows);
  }

  // The next three do a slice of their work and return whether more may be left. The caller then
  // compacts all its state, since the `session_finder` reads some too.

  /// Moves the values before `end` into their sets. No more of them may come.
  [[nodiscard]] bool admit_some_before(timestamp end);

  /// For windows that overlap.
  [[nodiscard]] bool expire_some_before(timestamp start);

  [[nodiscard]] bool forget_some_of(const state_key& key, timestamp session = {});

  /// The sizes of the sets, by column. Valid until the next call.
  std::span<const std::uint64_t> counts(const state_key& key, timestamp session = {});

  [[nodiscard]] std::size_t size() const { return waiting_.size() + sets_.size(); }
  [[nodiscard]] bool overdue() const { return sets_.overdue(); }
  bool compact() { return waiting_.compact() || sets_.compact() || expiries_.compact(); }
  void save(snapshot& to);
  void restore(const keyed_restore& from);

private:
  state_key set_of(const state_key& key, timestamp session, std::size_t column);
  void add_waiting(const state_key& key, aggregation::row_list rows);
  void admit(const record& values);
  void expire(const record& timer, timestamp start);

  std::size_t slice_rows_;
  std::vector<std::size_t> columns_;
  bool overlaps_;
  session_finder session_of_;

  /// The key as one cell, then a cell for each column.
  time_queue waiting_;

  /// From each value to the time of its newest row.
  sorted_store sets_;

  /// One for each member of a set that slides: the set and the value, as two cells.
  time_queue expiries_;

  byte_buffer set_;
  byte_buffer payload_;
  std::vector<std::uint64_t> counts_;
};

} // namespace weir
