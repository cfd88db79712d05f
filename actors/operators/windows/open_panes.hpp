#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/operators/windows/due_timers.hpp>
#include <weir/actors/operators/windows/partial_pane.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <array>
#include <map>
#include <memory>

namespace weir {

/// The panes that can still get rows, and for each window the keys to visit when it closes.
///
/// Rows are summed in `partial_pane`s. A snapshot moves those into a store, with a timer for each
/// key, and so does their outgrowing the processor's cache or a small share of the budget. A pane
/// that opens and closes in between never touches the store. Timers are set by window number.
class open_panes {
public:
  open_panes(operator_context& context, key_columns key, const window_grid& grid,
             aggregation& aggregate);

  void add(const row_groups::group& rows);

  /// Adds a whole batch, for an aggregation that `counts_rows`.
  void count(std::span<const record> rows);

  /// Has the key visited by a window, even if that takes in no pane of it.
  void visit_at(std::int64_t window, const state_key& key);

  /// The first window with a key to visit, or the greatest number.
  [[nodiscard]] std::int64_t next_window() const;

  /// A key, and the sums of the panes for which the closing window is the first.
  struct visit {
    state_key key;

    /// The second is in one window more than `whole_slides`.
    std::array<std::optional<std::string_view>, 2> panes;
  };

  /// Starts to close `next_window`.
  void close(std::int64_t window);

  /// Takes out the closing window's next few keys, each once. They last until the next call, even
  /// through `compact`. Empty when all have been taken.
  std::span<const visit> take_some();

  [[nodiscard]] std::size_t size() const { return stored_.size() + partial_keys_; }

  /// As in `keyed_store`.
  [[nodiscard]] bool overdue() const { return partial_bytes_ > most_bytes_ || stored_.overdue(); }
  bool compact();
  void save(snapshot& to);
  void restore(const keyed_restore& from);

private:
  struct pane_id {
    std::int64_t first_window = 0;
    bool longer = false;

    auto operator<=>(const pane_id&) const = default;
  };

  struct recent_pane {
    pane_id id;
    partial_pane* pane = nullptr;
  };

  struct stored_name {
    state_key key;
  };

  /// A visit whose bytes are in `taken_bytes_`, in this order.
  struct taken_sizes {
    key_hash hash = 0;
    std::size_t key = 0;
    std::array<std::optional<std::size_t>, 2> panes;
  };

  [[nodiscard]] pane_id pane_of(window_range windows) const {
    return {windows.first, windows.last - windows.first == grid_->whole_slides()};
  }

  partial_pane& partial(pane_id pane);
  partial_pane& open_partial(pane_id pane);
  template <class Change>
  void change(partial_pane& pane, key_hash hash, std::string_view key, Change apply);
  void count_first(partial_pane& pane, const record& row, std::string_view spelled);
  std::unique_ptr<partial_pane> detach(pane_id pane);
  void recycle(std::unique_ptr<partial_pane> pane);

  void append_name(std::string_view key, pane_id pane);
  bool store_some();
  void take_stored();
  void take_partial();
  void keep(taken_sizes& sizes, bool longer, std::optional<std::string_view> sum);
  [[nodiscard]] bool has_taken_enough() const;

  key_columns key_;
  const window_grid* grid_;
  aggregation* aggregate_;

  keyed_store stored_;
  due_timers timers_;

  std::map<pane_id, std::unique_ptr<partial_pane>> partials_;
  std::size_t partial_keys_ = 0;
  std::size_t partial_bytes_ = 0;
  std::size_t most_bytes_;
  heap_share share_;

  /// Some of `partials_`, each at a place that follows from its id.
  std::array<recent_pane, 32> recent_;

  /// One that has been emptied, for the next to reuse.
  std::unique_ptr<partial_pane> spare_;

  /// The partial panes are being moved into the store, and this one has come so far.
  bool storing_ = false;
  std::unique_ptr<partial_pane> leaving_;
  pane_id leaving_id_;
  std::size_t next_leaving_ = 0;

  /// The closing window, its partial panes, and how many entries of each have been looked at.
  std::int64_t closing_ = 0;
  std::array<std::unique_ptr<partial_pane>, 2> closing_panes_;
  std::array<std::size_t, 2> next_closing_{};

  /// Timers that have fired, and whose keys have yet to be taken.
  std::span<const due_timers::timer> due_;

  std::vector<taken_sizes> taken_;
  byte_buffer taken_bytes_;
  std::vector<visit> visits_;

  byte_buffer name_bytes_;
  std::vector<stored_name> names_;
  byte_buffer spelled_;
  byte_buffer key_bytes_;
};

} // namespace weir
