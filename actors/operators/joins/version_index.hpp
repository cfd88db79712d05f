#pragma once

#include <weir/actors/operators/joins/version_table.hpp>

namespace weir {

/// The right rows of a temporal join on other columns than their primary key. It reads a join key
/// stage in event-time order. A version holds from its own time until the next change to its
/// primary key, and is freed once the horizon has passed that. Several may hold for one join key.
class version_index {
public:
  version_index(operator_context& context, const stream_info& changes,
                std::optional<duration> max_age);

  void add(const keyed_record& change);

  /// The newest version that holds at `time`, unless it is too old.
  std::optional<version_table::version> as_of(const state_key& key, timestamp time);

  /// No look-up may have a time below `horizon` from now on.
  step prune(timestamp horizon);

  void prefetch(const state_key& key) { versions_.prefetch(key); }
  void prefetch_value(const state_key& key) { versions_.prefetch_value(key); }

  bool compact() { return versions_.compact() || places_.compact() || endings_.compact(); }
  void save(snapshot& to);
  void restore(restored_state& from);

  [[nodiscard]] std::size_t size() const { return versions_.size(); }

private:
  void end_version(const state_key& key, std::string_view subkey, timestamp time);

  operator_context& context_;
  key_columns primary_key_;
  std::optional<duration> max_age_;

  /// By join key, and then by time, rank and primary key. A value is the time until which the
  /// version holds, and the row.
  sorted_store versions_;

  /// The subkey of a version that has not ended, by its join key and primary key together.
  keyed_store places_;

  /// For each version that has ended, a row of its key and its subkey.
  time_queue endings_;

  queue_slices slices_;
  byte_buffer both_keys_;
  byte_buffer subkey_;
  byte_buffer value_;
};

} // namespace weir
