// A row updates one pane: the stretch of time whose rows are all in the same windows. Windows close
// in the order of their numbers. Each takes in the panes, at most two, for which it is the first
// window. If windows overlap, those then pass through the key's queue, and are freed with their
// last window.

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/windows/distinct_values.hpp>
#include <weir/actors/operators/windows/open_panes.hpp>
#include <weir/actors/operators/windows/pane_queues.hpp>
#include <weir/actors/operators/windows/window_operators.hpp>

namespace weir {
namespace {

class fixed_window final : public stream_operator {
public:
  fixed_window(operator_context& context, const window_layout& layout, window_grid grid)
      : context_{context}, grid_{std::move(grid)},
        aggregate_{layout.aggregate()}, writer_{layout, *aggregate_}, groups_{layout.key},
        panes_{context, layout.key, grid_, *aggregate_}, queues_{context.blocks(),
                                                                 keyed_options_for(context),
                                                                 *aggregate_},
        distinct_{context, aggregate_->distinct_columns(), grid_.overlaps()} {}

  step restore(restored_state& from) override {
    const keyed_restore rules = keyed_restore_for(context_, from);
    panes_.restore(rules);
    queues_.store().restore(rules);
    distinct_.restore(rules);
    return compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    if (aggregate_->counts_rows()) {
      panes_.count(rows.records);
    } else {
      for (const row_groups::group& each : groups_.by_pane(rows, grid_)) {
        panes_.add(each);
        distinct_.add(each.key, each.rows);
        if (panes_.overdue()) co_await compact();
      }
    }
    co_await compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    const std::int64_t first_open = grid_.first_open(watermark);
    while (panes_.next_window() < first_open) co_await close_window(panes_.next_window());
    if (distinct_.wanted() && watermark != start_of_time) {
      co_await slide_distinct(
          {watermark == end_of_time ? watermark : grid_.span(first_open).start, watermark});
      co_await compact();
    }
  }

  void save(snapshot& to) override {
    panes_.save(to);
    queues_.store().save(to);
    distinct_.save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return panes_.size() + queues_.entries() + distinct_.size();
  }

private:
  using visit_list = std::span<const open_panes::visit>;

  step slide_distinct(window_span span) {
    while (distinct_.admit_some_before(span.end)) co_await compact();
    while (distinct_.expire_some_before(span.start)) co_await compact();
  }

  step close_window(std::int64_t number) {
    const window_span span = grid_.span(number);
    if (distinct_.wanted()) co_await slide_distinct(span);
    panes_.close(number);
    for (visit_list due = panes_.take_some(); !due.empty(); due = panes_.take_some()) {
      if (grid_.overlaps()) {
        co_await slide(due, number, span);
      } else {
        co_await tumble(due, span);
      }
      co_await compact();
    }
  }

  /// The window is one pane.
  step tumble(visit_list due, window_span span) {
    for (const open_panes::visit& each : due) {
      emit(each.key, span, each.panes[grid_.whole_slides() == 0 ? 1 : 0].value());
      while (distinct_.forget_some_of(each.key)) co_await compact();
      if (context_.full()) co_await context_.room();
      if (distinct_.overdue()) co_await compact();
    }
  }

  step slide(visit_list due, std::int64_t number, window_span span) {
    for (std::size_t index = 0; index < due.size(); ++index) {
      prefetch_ahead(queues_.store(), due, index);
      const open_panes::visit& each = due[index];
      queues_.open(each.key);
      if (each.panes[0]) queues_.push({{number + grid_.whole_slides() - 1}, *each.panes[0]});
      if (each.panes[1]) queues_.push({{number + grid_.whole_slides()}, *each.panes[1]});
      while (queues_.turn_some_over()) co_await compact();
      emit(each.key, span, queues_.total().rest);
      while (queues_.drop_some_through(number)) co_await compact();
      if (!queues_.empty()) panes_.visit_at(number + 1, each.key);
      queues_.close();
      if (context_.full()) co_await context_.room();
      if (queues_.store().overdue() || distinct_.overdue()) co_await compact();
    }
  }

  void emit(const state_key& key, const window_span& span, std::string_view accumulator) {
    writer_.emit(key.bytes(), span, accumulator, distinct_.counts(key), context_);
  }

  step compact() { return compact_all(context_, panes_, queues_.store(), distinct_); }

  operator_context& context_;
  window_grid grid_;
  std::unique_ptr<aggregation> aggregate_;
  window_writer writer_;
  row_groups groups_;

  open_panes panes_;
  pane_queues queues_;
  distinct_values distinct_;
};

} // namespace

std::unique_ptr<stream_operator>
make_fixed_window(operator_context& context, const window_layout& layout, const window_grid& grid) {
  return std::make_unique<fixed_window>(context, layout, grid);
}

} // namespace weir
