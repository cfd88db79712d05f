#pragma once

#include <weir/state/keyed/heap_share.hpp>
#include <weir/state/keyed/keyed_options.hpp>
#include <weir/state/keyed/time_sorter.hpp>
#include <weir/state/runs/run_stack.hpp>

#include <optional>
#include <string>

namespace weir {

/// Timers, or rows that wait for the watermark, in the order of `comes_before`: by time, rank and
/// payload. An entry is a `record` whose bytes need not be a row; its hash says which instance owns
/// it. Equal entries are all kept. None can be cancelled, so check a timer when it fires.
///
/// New entries are on the heap. A snapshot moves them into a sorted run, and so does running out of
/// budget. It needs `compact` just as a `keyed_store` does.
class time_queue {
public:
  /// `name` is that of its part in a snapshot. The manager must outlive the queue.
  time_queue(block_manager& manager, std::string name, const keyed_options& options = {});

  /// Copies the payload.
  void push(const record& entry) { recent_.push(entry); }

  void push(timestamp time, row_rank rank, key_hash hash, std::string_view payload) {
    push({time, rank, payload.data(), static_cast<std::uint32_t>(payload.size()), hash});
  }

  /// Takes the first entry if its time is at most `limit`. The payload is a copy that lasts until
  /// the next pop, whatever else happens.
  std::optional<record> pop_through(timestamp limit);

  /// The same, if its time is below `limit`.
  std::optional<record> pop_before(timestamp limit) {
    return limit == start_of_time ? std::nullopt : pop_through(limit - duration{1});
  }

  /// The time of the first entry, or `end_of_time`.
  [[nodiscard]] timestamp next_time() const;

  [[nodiscard]] std::size_t size() const { return recent_.size() + runs_.entries(); }
  [[nodiscard]] bool empty() const { return recent_.size() == 0 && runs_.runs().empty(); }

  /// Does a bounded slice of upkeep. Returns false once none is due.
  bool compact();

  void save(snapshot& to);

  /// For an empty queue. Nothing else may be called until `compact` has returned false.
  void restore(keyed_restore from);

private:
  void write_recent();
  void refill_some();
  void find_first_run();
  record keep(record popped);

  std::string name_;
  time_sorter recent_;
  run_stack runs_;
  heap_share share_;

  /// Which run has the first entry, if there are runs.
  std::size_t first_run_ = 0;
  byte_buffer popped_;

  /// Restored entries that have yet to be filtered, rewritten and pushed again.
  std::vector<sorted_run> unsifted_;
  keyed_restore rules_;
};

} // namespace weir
