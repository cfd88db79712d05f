#pragma once

// Aggregates, top lists and window functions all take rows in group by group, note which groups
// have changed, and later publish those. Revised results are published as their net
// change, at barriers and perhaps when idle. Results `by_instant` are published once, when the
// watermark passes, and then freed.

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/operators/groups/group_layout.hpp>
#include <weir/actors/operators/windows/due_timers.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>

namespace weir {

using group_list = std::span<const row_groups::group>;
using due_list = std::span<const due_timers::timer>;

/// The groups that have yet to be published, and the times of their results.
class changed_groups {
public:
  changed_groups(operator_context& context, bool revises);

  [[nodiscard]] bool revises() const { return revises_; }

  /// For a group that has not changed since it was last published.
  void note(const row_groups::group& group) {
    timers_.set(revises_ ? from_nanos(noted_++) : group.rows.front()->time, group.key);
  }

  /// Finishes the open row of a port for a group that was due at `instant`. Returns for how many of
  /// the `count` copies it stands: an event is always one.
  std::int64_t finish_row(std::size_t port, timestamp instant, std::int64_t count);

private:
  friend class gathering_operator;

  operator_context* context_;
  bool revises_;
  due_timers timers_;
  std::int64_t noted_ = 0;

  /// Revised rows have the newest time so far, so the watermark need not wait for them. Their ranks
  /// rise from one publication to the next, so event-time order is the order of their changes.
  timestamp newest_ = start_of_time;
  row_rank round_ = 0;
};

/// What is particular to one such operator.
class group_logic {
public:
  group_logic() = default;
  group_logic(const group_logic&) = delete;
  group_logic& operator=(const group_logic&) = delete;
  virtual ~group_logic() = default;

  virtual step take(group_list groups) = 0;

  /// Within a group, all that leaves is emitted before anything that comes.
  virtual step publish(due_list groups) = 0;

  /// Whether the group with the empty key has a result even without rows.
  [[nodiscard]] virtual bool has_result_of_nothing() const { return false; }

  virtual bool compact() = 0;
  virtual void save(snapshot& to) = 0;
  virtual void restore(const keyed_restore& from) = 0;
  [[nodiscard]] virtual std::size_t state_rows() const = 0;
};

using group_logic_maker = std::function<std::unique_ptr<group_logic>(changed_groups&)>;

std::unique_ptr<stream_operator> make_gathering_operator(operator_context& context,
                                                         const group_layout& layout,
                                                         const group_logic_maker& make);

} // namespace weir
