#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/state/keyed/sorted_store.hpp>

#include <bitset>

namespace weir {

/// The partitions that have rows without results, by the time of the first. They hold the watermark
/// back. A `time_queue` could not drop those that have moved on behind one that never does, so this
/// is a tree for each key group.
class waiting_partitions {
public:
  explicit waiting_partitions(operator_context& context);

  /// Either time may be `end_of_time`, for a partition that does not wait.
  void move(const state_key& partition, timestamp from, timestamp to);

  /// Some partition that waits. Its key lasts until the next change.
  std::optional<state_key> any();

  /// After a restore or changes, brings `earliest` up to date.
  void refresh();
  [[nodiscard]] timestamp earliest() const { return earliest_; }

  sorted_store& store() { return trees_; }

private:
  std::string_view subkey(const state_key& partition, timestamp time);

  sorted_store trees_;
  std::bitset<key_groups> stale_;
  std::vector<timestamp> earliest_by_group_;
  timestamp earliest_ = end_of_time;

  /// Where `any` last found one.
  std::size_t group_ = 0;
  byte_buffer subkey_;
};

} // namespace weir
