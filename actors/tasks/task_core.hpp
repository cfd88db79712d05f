#pragma once

#include <weir/actors/channels/inlets.hpp>

#include <set>

namespace weir {

/// What the hosts of sources, operators and sinks have in common: talking to the coordinator and
/// the store, and keeping time.
class task_core {
public:
  /// Tokens of `wake`. Any other is the uptime at which an alarm was due.
  static constexpr std::uint64_t nudged = 0;
  static constexpr std::uint64_t new_data = 1;

  task_core(task_place place, std::size_t memory);

  [[nodiscard]] const task_place& place() const { return place_; }
  [[nodiscard]] dispatcher& actors() const { return *place_.actors; }
  [[nodiscard]] connector_context context() const;
  instance_status& status() { return status_; }
  block_manager& blocks() { return blocks_; }

  /// Has `wake` delivered behind whatever is in the mailbox now.
  void nudge();
  [[nodiscard]] bool has_nudge_pending() const { return nudge_pending_; }

  /// Has `wake` delivered after `delay` at the latest.
  void set_alarm(duration delay);

  /// Must see every `wake`.
  void on(wake timer);

  /// Sends blocks to the store if the task is over its budget.
  void spill_if_needed();

  /// The store's answer waits here until `apply_spill`, when no view into a block is alive.
  void on(blocks_spilled answer) { spilled_ = std::move(answer.mapped); }
  void apply_spill();

  /// Adds the task's present figures to its state.
  task_snapshot stamp(checkpoint_id id, snapshot state);

  void acknowledge(task_snapshot taken);

  /// Acknowledges the unaligned snapshots that have all their rows in flight.
  void acknowledge_recorded(inlets& from);

  void report();

  /// Whether it has worked so long since its last report that a request for one may be waiting
  /// behind the rows in its mailbox. A task that is overloaded must then report unasked.
  [[nodiscard]] bool owes_report();

  /// Tells the coordinator, and returns false: a failed task does nothing more.
  bool fail(const error& cause);

  /// Runs `work`, and counts its time as busy.
  template <class Work>
  void busy_with(Work work) {
    busy_since_ = actors().uptime();
    work();
    read_clock();
    busy_since_.reset();
  }

private:
  /// Brings the age and the busy time up to date, also in the middle of work.
  void read_clock();

  task_place place_;
  instance_status status_;
  block_manager blocks_;
  std::optional<std::vector<block>> spilled_;
  bool nudge_pending_ = false;
  std::set<std::uint64_t> alarms_;

  duration began_;
  std::optional<duration> busy_since_;
  duration busy_at_report_{0};
};

} // namespace weir
