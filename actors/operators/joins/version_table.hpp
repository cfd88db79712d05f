#pragma once

#include <weir/actors/operators/keyed_rows.hpp>
#include <weir/actors/operators/windows/due_timers.hpp>
#include <weir/state/keyed/sorted_store.hpp>

namespace weir {

/// The right rows of a temporal join, by key and time. Of those with one time, only the last can
/// ever be found, so only it is kept.
///
/// Once the horizon has passed a version, it takes force: no look-up can reach the older ones of
/// its key any more, so they are freed. It stays until the next takes over, or until it is too old.
class version_table {
public:
  struct version {
    timestamp time;

    /// Nothing for a deletion.
    std::optional<row_view> row;
  };

  version_table(operator_context& context, const stream_info& changes,
                std::optional<duration> max_age);

  void add(const keyed_record& change);

  /// The newest version at or before `time`, unless it is too old.
  std::optional<version> as_of(const state_key& key, timestamp time);

  /// No version and no look-up may have a time below `horizon` from now on.
  step prune(timestamp horizon);

  void prefetch(const state_key& key) { versions_.prefetch(key); }
  void prefetch_value(const state_key& key) { versions_.prefetch_value(key); }

  bool compact() {
    return versions_.compact() || takeovers_.queue().compact() || expiries_.compact();
  }
  void save(snapshot& to);
  void restore(restored_state& from);

  [[nodiscard]] std::size_t size() const { return versions_.size(); }

private:
  std::string_view subkey_of(timestamp time);
  [[nodiscard]] timestamp oldest_at(timestamp time) const;
  void take_force(const state_key& key, timestamp time);
  void expire(const state_key& key, timestamp oldest);

  operator_context& context_;
  std::optional<duration> max_age_;

  /// A value is the rank and then the row, which a deletion lacks.
  sorted_store versions_;
  due_timers takeovers_;

  /// Invariant: with `max_age`, one for each key that has a version in force, even a deletion.
  time_queue expiries_;

  queue_slices slices_;
  byte_buffer subkey_;
  byte_buffer value_;
};

} // namespace weir
