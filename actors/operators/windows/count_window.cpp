// Rows wait for the watermark, so that each key counts them in event-time order. Their numbers then
// take the place of time: rows fill a pane, and full panes pass through the key's queue. A window
// is emitted with its last row. Those that the end of the input cuts short come last of all.

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/windows/pane_queues.hpp>
#include <weir/actors/operators/windows/window_operators.hpp>
#include <weir/state/keyed/time_queue.hpp>

namespace weir {
namespace {

class count_window final : public stream_operator {
public:
  count_window(operator_context& context, const window_layout& layout, window_grid grid)
      : context_{context}, grid_{std::move(grid)}, key_columns_{layout.key},
        aggregate_{layout.aggregate()}, writer_{layout, *aggregate_},
        waiting_{context.blocks(), "waiting", keyed_options_for(context)},
        tallies_{context.blocks(), "tallies", keyed_options_for(context)},
        queues_{context.blocks(), keyed_options_for(context), *aggregate_} {}

  step restore(restored_state& from) override {
    keyed_restore rules = keyed_restore_for(context_, from);
    tallies_.restore(rules);
    queues_.store().restore(rules);
    if (std::optional<projection>& upgrade = from.upgrades[0]) {
      rules.rewrite = [columns = *upgrade](std::string_view /*key*/, std::string_view row,
                                           byte_buffer& to) mutable {
        columns.apply(row_view{row}, row_writer{to});
      };
    }
    waiting_.restore(std::move(rules));
    return compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records) waiting_.push(each);
    return compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    for (std::size_t done = 1; const auto row = waiting_.pop_before(watermark); ++done) {
      key_.clear();
      write_key(row->row(), key_columns_, row_writer{key_});
      const state_key key{row->hash, key_.view()};
      if (const std::optional<std::int64_t> window = add(key, *row)) {
        co_await emit(key, *window, row->time, row->time);
        queues_.close();
      }
      if (done % context_.limits().batch_rows == 0 || overdue()) co_await compact();
    }
    if (watermark == end_of_time) co_await close_all();
    co_await compact();
  }

  void save(snapshot& to) override {
    waiting_.save(to);
    tallies_.save(to);
    queues_.store().save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return waiting_.size() + tallies_.size() + queues_.entries();
  }

private:
  /// Followed by the accumulator of the pane that is being filled.
  struct progress {
    std::int64_t rows = 0;
    std::int64_t rows_in_pane = 0;
    timestamp pane_start;
    timestamp latest;
  };

  using tally = packed_value<progress>;

  /// Windows before the first would start before the key's first row.
  [[nodiscard]] window_range windows_of(std::int64_t row) const {
    const window_range all = grid_.windows_at(from_nanos(row));
    return {std::max<std::int64_t>(all.first, 0), all.last};
  }

  /// If that completes a window, returns its number and leaves the key's queue open.
  std::optional<std::int64_t> add(const state_key& key, const record& row) {
    const std::optional<std::string_view> stored = tallies_.get(key);
    tally counted = stored ? tally::read(*stored) : tally{};
    progress& head = counted.head;

    const window_range windows = windows_of(head.rows++);
    const window_range next = windows_of(head.rows);
    const bool starts_afresh = !grid_.overlaps() && next.last != windows.last;
    if (!windows.empty()) {
      if (head.rows_in_pane++ == 0) head.pane_start = row.time;
      head.latest = row.time;
      const record* const only = &row;
      counted.rest = aggregate_->add(counted.rest, {&only, 1});
    }
    const bool completes = !windows.empty() && next.first != windows.first;
    if (!windows.empty() && next != windows) {
      queues_.open(key);
      end_pane(counted);
      if (!completes) queues_.close();
    }
    if (starts_afresh) {
      tallies_.erase(key);
    } else {
      tallies_.put(key, counted.write(value_));
    }
    return completes ? std::optional{windows.first} : std::nullopt;
  }

  void end_pane(tally& counted) {
    queues_.push({{windows_of(counted.head.rows - 1).last, counted.head.pane_start}, counted.rest});
    counted.head.rows_in_pane = 0;
    counted.rest = {};
  }

  step emit(const state_key& key, std::int64_t window, timestamp latest, timestamp time) {
    while (queues_.turn_some_over()) co_await compact();
    const auto [oldest, accumulator] = queues_.total();
    byte_buffer& to = context_.out().bytes();
    writer_.write_label(key.bytes(), {oldest.start, latest + duration{1}}, accumulator, to);
    aggregate_->write_result(accumulator, {}, to);
    context_.out().finish_row(time);
    while (queues_.drop_some_through(window)) co_await compact();
    if (context_.full()) co_await context_.room();
    if (overdue()) co_await compact();
  }

  /// The watermark may long have passed these windows' rows, so they get the last time there is.
  step close_all() {
    keyed_store::cursor all = tallies_.scan();
    while (const auto found = all.next()) {
      key_.clear();
      key_.append(found->key);
      const state_key key{found->hash, key_.view()};
      tally counted = tally::read(found->value);
      queues_.open(key);
      if (counted.head.rows_in_pane > 0) end_pane(counted);
      for (std::int64_t window = windows_of(counted.head.rows).first; !queues_.empty(); ++window) {
        co_await emit(key, window, counted.head.latest, end_of_time - duration{1});
      }
      queues_.close();
      tallies_.erase(key);
      if (overdue()) co_await compact();
    }
  }

  bool overdue() { return tallies_.overdue() || queues_.store().overdue(); }
  step compact() { return compact_all(context_, waiting_, tallies_, queues_.store()); }

  operator_context& context_;
  window_grid grid_;
  key_columns key_columns_;
  std::unique_ptr<aggregation> aggregate_;
  window_writer writer_;

  time_queue waiting_;
  keyed_store tallies_;
  pane_queues queues_;

  byte_buffer key_;
  byte_buffer value_;
};

} // namespace

std::unique_ptr<stream_operator>
make_count_window(operator_context& context, const window_layout& layout, const window_grid& grid) {
  return std::make_unique<count_window>(context, layout, grid);
}

} // namespace weir
