#pragma once

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/windows/aggregation.hpp>
#include <weir/state/keyed/keyed_store.hpp>

namespace weir {

/// For each key, the complete panes that a window slides over, and their total.
///
/// A queue is two stacks. Of the newer panes the total is kept up. Each older pane holds the total
/// of itself and those below it. When the older run out, the newer are turned over to become the
/// older. So a pane costs about three merges, however many windows it is in.
///
/// The tops of both stacks are in one entry, under the key itself, and most queues need no other.
/// The rest lies in pages, so that a long queue is never read or checkpointed whole.
class pane_queues {
public:
  struct pane_label {
    /// The last window that the pane is in.
    std::int64_t last_window = 0;

    /// For the caller.
    timestamp start;
  };

  using pane = packed_value<pane_label>;

  pane_queues(block_manager& manager, const keyed_options& options, aggregation& aggregate,
              std::string name = "queues");

  /// The calls between these two are about the queue of `key`, whose bytes must last that long.
  void open(const state_key& key);
  void close();

  [[nodiscard]] bool empty() const { return older_.top.empty() && newer_.top.empty(); }

  void push(const pane& added);

  /// The oldest pane's label and the total of all, valid until the next call. Needs a pane.
  pane total();

  /// Drops the panes that are in no window after this one.
  void drop_through(std::int64_t window);

  /// Those two may read and write a whole queue. These, which get ready for the first and stand in
  /// for the second, stop and return true when the store is overdue. They must then be repeated
  /// after compacting it, with no other call between.
  [[nodiscard]] bool turn_some_over();
  [[nodiscard]] bool drop_some_through(std::int64_t window);

  keyed_store& store() { return store_; }
  [[nodiscard]] std::size_t entries() const { return store_.size(); }

private:
  struct stack {
    char name;

    /// Panes, each followed by its size. Invariant: empty only if there are no pages.
    byte_buffer top;
    std::uint32_t pages = 0;

    [[nodiscard]] std::size_t last_start() const;
    [[nodiscard]] pane last() const;
  };

  void push_on(stack& onto, const pane& added);
  void pop(stack& from);
  state_key page_of(const stack& which, std::uint32_t number);
  void keep_as_total(std::string_view accumulator);

  keyed_store store_;
  aggregation* aggregate_;
  std::size_t page_bytes_;

  std::optional<state_key> key_;
  stack older_{'o'};
  stack newer_{'n'};

  /// While they are being turned over, it is the total of the older panes instead.
  byte_buffer newer_total_;
  bool turning_ = false;
  byte_buffer page_name_;
};

} // namespace weir
