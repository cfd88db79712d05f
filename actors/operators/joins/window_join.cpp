// A row is stored once, under its key and in the order of its pane. A timer visits a key when one
// of its windows closes: by then the rows of earlier windows are gone, so the window's rows are the
// first ones of each side. The visit frees the rows that are in no later window, and sets the timer
// for the next window that has results or rows to free, so windows without either cost nothing.

#include <weir/actors/operators/joins/window_join.hpp>

#include <weir/actors/operators/keyed_rows.hpp>
#include <weir/actors/operators/windows/due_timers.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/state/keyed/sorted_store.hpp>

namespace weir {
namespace {

/// A row's subkey: its last window, then a bit that is set if it is in one window fewer than some
/// rows are, then its number within the pane.
struct pane_place {
  static constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;

  window_range windows;
  std::uint64_t number = 0;

  static pane_place read(std::string_view subkey, const window_grid& grid) {
    const auto last = static_cast<std::int64_t>(load_sortable(subkey.data()) ^ top_bit);
    const std::uint64_t rest = load_sortable(subkey.data() + sizeof last);
    return {{last - (grid.whole_slides() - (rest >= top_bit ? 1 : 0)), last}, rest & ~top_bit};
  }

  std::string_view write(const window_grid& grid, byte_buffer& to) const {
    const bool fewer = windows.last - windows.first < grid.whole_slides();
    to.clear();
    append_sortable(to, static_cast<std::uint64_t>(windows.last) ^ top_bit);
    append_sortable(to, number | (fewer ? top_bit : 0));
    return to.view();
  }

  /// What sorts after all rows whose last window is at most this one, and before the others.
  static std::string_view after(std::int64_t window, byte_buffer& to) {
    to.clear();
    append_sortable(to, static_cast<std::uint64_t>(window) ^ top_bit);
    append_sortable(to, std::uint64_t{UINT64_MAX});
    return to.view();
  }
};

class window_join final : public stream_operator {
public:
  window_join(operator_context& context, join_layout layout, window_grid grid)
      : context_{context}, layout_{std::move(layout)}, grid_{std::move(grid)},
        sides_{make_side("left", left_side), make_side("right", right_side)},
        timers_{context.blocks(), keyed_options_for(context)} {}

  step restore(restored_state& from) override {
    for (const std::size_t input : {left_side, right_side}) {
      sides_[input].rows.restore(restore_rows(context_, from, input));
    }
    timers_.queue().restore(keyed_restore_for(context_, from));
    co_await compact();
  }

  step on_batch(std::size_t input, const batch& rows) override {
    side& own = sides_[input];
    const auto panes = own.groups.by_pane(rows, grid_);
    for (std::size_t index = 0; index < panes.size(); ++index) {
      prefetch_ahead(own.rows, panes, index);
      if (own.outer || !has_null(panes[index].key.hash())) store(own, panes[index]);
      if (overdue()) co_await compact();
    }
    co_await compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = least_of(inputs).watermark;
    // One instant at a time, since a visit may set a timer that precedes others of its key.
    while (timers_.queue().next_time() < watermark) {
      co_await close(timers_.take_through(timers_.queue().next_time()));
      co_await compact();
    }
  }

  void save(snapshot& to) override {
    for (side& each : sides_) each.rows.save(to);
    timers_.queue().save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return sides_[left_side].rows.size() + sides_[right_side].rows.size();
  }

  void count(counters& into) const override {
    for (const side& each : sides_) {
      if (each.outer) into["unmatched_" + each.name] += each.unmatched;
    }
  }

private:
  struct side {
    std::string name;
    bool outer;
    row_groups groups;
    sorted_store rows;
    sorted_store::cursor cursor{rows};
    std::uint64_t unmatched = 0;
  };

  side make_side(const char* name, std::size_t input) {
    return {name, layout_.is_outer(input), row_groups{layout_.key(input)},
            sorted_store{context_.blocks(), name, keyed_options_for(context_)}};
  }

  [[nodiscard]] bool overdue() const {
    return sides_[left_side].rows.overdue() || sides_[right_side].rows.overdue();
  }

  step compact() {
    return compact_all(context_, sides_[left_side].rows, sides_[right_side].rows, timers_.queue());
  }

  void store(side& own, const row_groups::group& pane) {
    pane_place place{pane.windows, ~pane_place::top_bit};
    const auto before = own.rows.at_or_before(pane.key, place.write(grid_, subkey_));
    place.number = 0;
    if (before) {
      const pane_place earlier = pane_place::read(before->subkey, grid_);
      if (earlier.windows == pane.windows) place.number = earlier.number + 1;
    }
    if (place.number == 0) timers_.set(grid_.span(pane.windows.first).last_instant(), pane.key);
    for (const record* each : pane.rows) {
      own.rows.put(pane.key, place.write(grid_, subkey_), each->row().bytes());
      ++place.number;
    }
  }

  step close(std::span<const due_timers::timer> due) {
    for (std::size_t index = 0; index < due.size(); ++index) {
      for (side& each : sides_) prefetch_ahead(each.rows, due, index);
      const state_key& key = due[index].key;
      std::optional<std::int64_t> window = grid_.windows_at(due[index].time).first;
      // Only windows that are cut off at the end of time close together.
      for (; window && span_of(*window).last_instant() <= due[index].time;
           window = next_visit(key, *window)) {
        begin_results(key, *window);
        while (emit_results(key)) {
          co_await context_.room();
          co_await compact();
        }
        for (side& each : sides_) {
          while (each.rows.erase_some(key, pane_place::after(*window, subkey_))) co_await compact();
        }
      }
      if (overdue()) co_await compact();
      if (window) timers_.set(grid_.span(*window).last_instant(), key);
    }
  }

  /// Makes the window the one whose results are being written.
  const window_span& span_of(std::int64_t window) {
    if (std::exchange(window_, window) != window) {
      span_ = grid_.span(window);
      bounds_.clear();
    }
    return span_;
  }

  std::optional<window_range> first_pane(std::size_t input, const state_key& key) {
    const auto first = sides_[input].rows.first(key);
    return first ? std::optional{pane_place::read(first->subkey, grid_).windows} : std::nullopt;
  }

  bool has_rows(std::size_t input, const state_key& key, std::int64_t window) {
    const std::optional<window_range> pane = first_pane(input, key);
    return pane && pane->first <= window;
  }

  std::optional<row_view> next_row(std::size_t input) {
    const auto next = sides_[input].cursor.next();
    if (!next || pane_place::read(next->subkey, grid_).windows.first > window_) return std::nullopt;
    return row_view{next->value};
  }

  void begin_results(const state_key& key, std::int64_t window) {
    pairs_ = !has_null(key.hash()) && has_rows(left_side, key, window) &&
             has_rows(right_side, key, window);
    for (side& each : sides_) each.cursor.seek(key);
    left_row_ = pairs_ ? next_row(left_side) : std::nullopt;
  }

  /// Goes on through a key's results for the window. Returns true if it stopped at a full output,
  /// or because state is overdue.
  bool emit_results(const state_key& key) {
    while (left_row_) {
      if (context_.full() || overdue()) return true;
      if (const std::optional<row_view> right = next_row(right_side)) {
        emit(left_row_, right);
      } else {
        left_row_ = next_row(left_side);
        sides_[right_side].cursor.seek(key);
      }
    }
    for (const std::size_t input : {left_side, right_side}) {
      std::array<std::optional<row_view>, 2> pair;
      while (!pairs_ && sides_[input].outer) {
        if (context_.full() || overdue()) return true;
        pair[input] = next_row(input);
        if (!pair[input]) break;
        emit(pair[left_side], pair[right_side]);
        ++sides_[input].unmatched;
      }
    }
    return false;
  }

  void emit(std::optional<row_view> left, std::optional<row_view> right) {
    if (bounds_.empty()) {
      layout_.write_time(span_.start, left_side, text_, row_writer{bounds_});
      layout_.write_time(span_.end, left_side, text_, row_writer{bounds_});
    }
    batch_builder& out = context_.out();
    layout_.write(left, right, out.row());
    out.bytes().append(bounds_.view());
    out.finish_row(span_.last_instant());
  }

  /// The next window that needs a visit, once the rows that are in none after this one are gone.
  std::optional<std::int64_t> next_visit(const state_key& key, std::int64_t window) {
    std::array<std::optional<window_range>, 2> panes;
    std::optional<std::int64_t> next;
    const auto visit = [&](std::int64_t at) {
      next = std::min(next.value_or(INT64_MAX), std::max(at, window + 1));
    };
    for (const std::size_t input : {left_side, right_side}) {
      panes[input] = first_pane(input, key);
      if (panes[input]) visit(sides_[input].outer ? panes[input]->first : panes[input]->last);
    }
    if (panes[left_side] && panes[right_side]) {
      visit(std::max(panes[left_side]->first, panes[right_side]->first));
    }
    return next;
  }

  operator_context& context_;
  join_layout layout_;
  window_grid grid_;
  std::array<side, 2> sides_;
  due_timers timers_;
  byte_buffer subkey_;

  /// All keys of a window close together, so its bounds are worked out and formatted once.
  std::optional<std::int64_t> window_;
  window_span span_;
  byte_buffer bounds_;
  byte_buffer text_;

  /// Both sides have rows of the key in the window, and this is the left one being paired.
  bool pairs_ = false;
  std::optional<row_view> left_row_;
};

} // namespace

stream_id add_window_join(plan& job, const std::string& name, const join_inputs& inputs,
                          const fixed_windows& windows) {
  const window_grid grid{name, windows};
  const join_layout layout{job, name, inputs, {{"window_start"}, {"window_end"}}};
  stage join = layout.outline();
  join.type = "window_join";
  grid.describe(join.settings);
  std::get<operator_spec>(join.spec).make = [=](operator_context& context) {
    return std::make_unique<window_join>(context, layout, grid);
  };
  return job.add(std::move(join));
}

} // namespace weir
