// A provisional result is about one window, so here each window has its own entry: its accumulator,
// and when retracting, the results that its next one must take back. A batch's rows are still
// summed once for each pane, and that sum merged into the pane's windows. A window is freed with
// its final result. Timers name a window by its key and a time within it, and are checked when they
// fire.

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/actors/operators/windows/window_operators.hpp>
#include <weir/state/keyed/sorted_store.hpp>
#include <weir/state/keyed/time_queue.hpp>

namespace weir {
namespace {

class triggered_window final : public stream_operator {
public:
  triggered_window(operator_context& context, const window_layout& layout, triggered_rules rules)
      : context_{context}, rules_{std::move(rules)}, grid_{std::get_if<window_grid>(
                                                         &rules_.windows)},
        aggregate_{layout.aggregate()}, writer_{layout, *aggregate_}, groups_{layout.key},
        windows_{context.blocks(), "windows", keyed_options_for(context)},
        closings_{context.blocks(), "closings", keyed_options_for(context)},
        passings_{context.blocks(), "passings", keyed_options_for(context)},
        reminders_{context.blocks(), "reminders", keyed_options_for(context)} {}

  step restore(restored_state& from) override {
    const keyed_restore rules = keyed_restore_for(context_, from);
    windows_.restore(rules);
    for (time_queue* timers : {&closings_, &passings_, &reminders_}) timers->restore(rules);
    return compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    return grid_ != nullptr ? add_to_fixed(rows) : add_to_sessions(rows);
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    event_time_ = shifted(watermark, rules_.max_delay);
    co_await fire_due(closings_, watermark, firing::final);
    co_await fire_due(passings_, event_time_, firing::on_time);
    if (watermark == end_of_time) co_await fire_due(reminders_, end_of_time, firing::early);
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return shifted(inputs[0].watermark, -closing_delay());
  }

  [[nodiscard]] std::optional<timestamp> next_timer() const override {
    return reminders_.empty() ? std::nullopt : std::optional{reminders_.next_time()};
  }

  step on_timer(timestamp now) override { return fire_due(reminders_, now, firing::early); }

  void save(snapshot& to) override {
    windows_.save(to);
    for (time_queue* timers : {&closings_, &passings_, &reminders_}) timers->save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override { return windows_.size(); }

private:
  struct header {
    window_span span;

    /// Its subkey: the number of a fixed window, or the start of a session.
    timestamp place;

    /// Rows since the last result, and when by the wall clock they are due for an early one.
    std::int64_t fresh_rows = 0;
    timestamp reminder = end_of_time;
  };

  /// The window that is being worked on.
  struct open_window {
    header head;
    std::string accumulator;

    /// A cell for each result that stands. Merged sessions have several.
    byte_buffer standing;
  };

  step add_to_fixed(const batch& rows) {
    std::size_t done = 0;
    for (const row_groups::group& each : groups_.by_pane(rows, *grid_)) {
      pane_ = aggregate_->add({}, each.rows);
      for (std::int64_t number = each.windows.first; number <= each.windows.last; ++number) {
        if (const auto stored = windows_.get(each.key, subkey(from_nanos(number)))) {
          load_window(*stored);
        } else {
          start_window({grid_->span(number), from_nanos(number)});
          set_end_timers(each.key);
        }
        take_in(each.key, each.rows);
        if (context_.full()) co_await context_.room();
        if (++done % context_.limits().batch_rows == 0 || windows_.overdue()) co_await compact();
      }
    }
    co_await compact();
  }

  step add_to_sessions(const batch& rows) {
    const duration gap = std::get<session_windows>(rules_.windows).gap;
    for (const row_groups::group& each : groups_.by_key(rows)) {
      for (aggregation::row_list rest = each.rows; !rest.empty();) {
        // An early result's bounds must not reach over rows that it does not count.
        const auto burst = rules_.fires.early_rows ? rest.first(1) : first_burst(rest, gap);
        rest = rest.subspan(burst.size());
        merge_sessions(each.key, {burst.front()->time, shifted(burst.back()->time, gap)});
        pane_ = aggregate_->add({}, burst);
        take_in(each.key, burst);
        if (context_.full()) co_await context_.room();
        if (windows_.overdue()) co_await compact();
      }
    }
    co_await compact();
  }

  /// Opens the session that `reach` forms with those that it touches, and takes those out.
  void merge_sessions(const state_key& key, const window_span& reach) {
    start_window({.span = reach});
    header& head = window_.head;
    bool has_new_end = true;
    while (const auto found = windows_.at_or_before(key, subkey(reach.end))) {
      const auto [other, rest] = packed_value<header>::read(found->value);
      if (other.span.end < reach.start) break;
      has_new_end = has_new_end && other.span.end < reach.end;
      head.span.start = std::min(head.span.start, other.span.start);
      head.span.end = std::max(head.span.end, other.span.end);
      head.fresh_rows += other.fresh_rows;
      head.reminder = std::min(head.reminder, other.reminder);
      absorb(rest);
      windows_.erase(key, found->subkey);
    }
    head.place = head.span.start;
    if (has_new_end) set_end_timers(key);
  }

  /// Adds rows, whose sum is `pane_`, to the open window, and stores it.
  void take_in(const state_key& key, aggregation::row_list rows) {
    header& head = window_.head;
    const bool passed = closing_time() <= event_time_;
    const std::int64_t quota = passed ? INT64_MAX : rules_.fires.early_rows.value_or(INT64_MAX);
    for (aggregation::row_list rest = rows; !rest.empty();) {
      const auto room =
          static_cast<std::size_t>(std::max<std::int64_t>(quota - head.fresh_rows, 1));
      const aggregation::row_list part = rest.first(std::min(room, rest.size()));
      rest = rest.subspan(part.size());
      window_.accumulator = part.size() == rows.size()
                                ? aggregate_->merge(window_.accumulator, pane_)
                                : aggregate_->add(window_.accumulator, part);
      head.fresh_rows += std::ssize(part);
      if (head.fresh_rows >= quota) emit(key, firing::early);
    }
    if (passed && rules_.fires.refine) emit(key, firing::refined);
    if (!passed && rules_.fires.early_after && head.fresh_rows > 0 &&
        head.reminder == end_of_time) {
      head.reminder = shifted(context_.now(), *rules_.fires.early_after);
      set_timer(reminders_, head.reminder, key);
    }
    store_window(key);
  }

  step fire_due(time_queue& timers, timestamp limit, firing why) {
    for (std::size_t done = 1; const auto timer = timers.pop_through(limit); ++done) {
      fire(*timer, why);
      if (context_.full()) co_await context_.room();
      if (done % context_.limits().batch_rows == 0 || windows_.overdue()) co_await compact();
    }
    co_await compact();
  }

  void fire(const record& timer, firing why) {
    const auto [place, key_bytes] = packed_value<timestamp>::read(timer.row().bytes());
    const state_key key{timer.hash, key_bytes};
    const auto found = windows_.at_or_before(key, subkey(place));
    if (!found) return;
    load_window(found->value);
    if (grid_ != nullptr && window_.head.place != place) return;
    if (timer.time != (why == firing::early ? window_.head.reminder : closing_time())) return;

    window_.head.reminder = end_of_time;
    if (why != firing::early || closing_time() > event_time_) emit(key, why);
    if (why == firing::final) {
      windows_.erase(key, subkey(window_.head.place));
    } else {
      store_window(key);
    }
  }

  void emit(const state_key& key, firing why) {
    const timestamp time = window_.head.span.last_instant();
    batch_builder& out = context_.out();
    for (cell_reader standing{window_.standing.view()}; !standing.done();) {
      out.row().text("+").cells(row_view{standing.next().bytes});
      out.finish_row(time, made_rank, -1);
    }
    window_.standing.clear();

    result_.clear();
    writer_.write_label(key.bytes(), window_.head.span, window_.accumulator, result_);
    row_writer{result_}.text(firing_names[static_cast<std::size_t>(why)]);
    aggregate_->write_result(window_.accumulator, {}, result_);
    out.row().text("+").cells(row_view{result_.view()});
    out.finish_row(time);

    window_.head.fresh_rows = 0;
    window_.head.reminder = end_of_time;
    if (rules_.fires.mode == accumulation::discarding) window_.accumulator.clear();
    if (rules_.fires.mode == accumulation::retracting) {
      row_writer{window_.standing}.text(result_.view());
    }
  }

  /// A row exactly at a session's end still joins it.
  [[nodiscard]] duration closing_delay() const { return duration{grid_ != nullptr ? 0 : 1}; }
  [[nodiscard]] timestamp closing_time() const { return window_.head.span.end + closing_delay(); }

  void set_end_timers(const state_key& key) {
    set_timer(closings_, closing_time(), key);
    if (rules_.fires.on_time && closing_time() > event_time_) {
      set_timer(passings_, closing_time(), key);
    }
  }

  void set_timer(time_queue& timers, timestamp time, const state_key& key) {
    timers.push(time, key.hash(), key.hash(),
                packed_value<timestamp>{window_.head.place, key.bytes()}.write(value_));
  }

  void start_window(const header& head) {
    window_.head = head;
    window_.accumulator.clear();
    window_.standing.clear();
  }

  void load_window(std::string_view stored) {
    const auto [head, rest] = packed_value<header>::read(stored);
    start_window(head);
    absorb(rest);
  }

  /// After its header, a stored window has its accumulator as a cell, and then `standing`.
  void absorb(std::string_view stored) {
    cell_reader cells{stored};
    window_.accumulator = aggregate_->merge(cells.next().bytes, window_.accumulator);
    window_.standing.append(cells.rest());
  }

  void store_window(const state_key& key) {
    value_.clear();
    append_value(value_, window_.head);
    row_writer{value_}.text(window_.accumulator).cells(row_view{window_.standing.view()});
    windows_.put(key, subkey(window_.head.place), value_.view());
  }

  std::string_view subkey(timestamp place) {
    subkey_.clear();
    append_sortable(subkey_, place);
    return subkey_.view();
  }

  step compact() { return compact_all(context_, windows_, closings_, passings_, reminders_); }

  operator_context& context_;
  triggered_rules rules_;

  /// Null for sessions.
  const window_grid* grid_;
  std::unique_ptr<aggregation> aggregate_;
  window_writer writer_;
  row_groups groups_;

  sorted_store windows_;

  /// By the watermark, by event time and by the wall clock.
  time_queue closings_;
  time_queue passings_;
  time_queue reminders_;

  /// The newest time of the slowest partition.
  timestamp event_time_ = start_of_time;

  open_window window_;
  std::string pane_;
  byte_buffer subkey_;
  byte_buffer value_;
  byte_buffer result_;
};

} // namespace

std::unique_ptr<stream_operator> make_triggered_window(operator_context& context,
                                                       const window_layout& layout,
                                                       const triggered_rules& rules) {
  return std::make_unique<triggered_window>(context, layout, rules);
}

} // namespace weir
