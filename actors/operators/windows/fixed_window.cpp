// A row updates one pane: the stretch of time whose rows are all in the same windows. Windows close
// in the order of their numbers. Each takes in the panes, at most two, for which it is the first
// window. If windows overlap, those then pass through the key's queue, and are freed with their
// last window. Timers are set by window number, not by time.

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/windows/distinct_values.hpp>
#include <weir/actors/operators/windows/due_timers.hpp>
#include <weir/actors/operators/windows/pane_queues.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/actors/operators/windows/window_operators.hpp>

namespace weir {
namespace {

/// Names a pane of each of many keys at once, so that the panes can be fetched ahead.
class pane_names {
public:
  struct pane_id {
    std::int64_t first_window = 0;

    /// It is in one window more than `whole_slides`.
    bool longer = false;
  };

  struct name {
    state_key key;
  };

  /// Valid until the next call.
  template <class Item, class PaneOf>
  std::span<const name> of(std::span<const Item> items, PaneOf pane_of) {
    bytes_.clear();
    for (const Item& each : items) {
      const pane_id pane = pane_of(each);
      bytes_.append(each.key.bytes());
      append_value(bytes_, pane.first_window);
      bytes_.push_back(pane.longer ? 1 : 0);
    }
    names_.clear();
    const char* next = bytes_.data();
    for (const Item& each : items) {
      const std::size_t size = each.key.bytes().size() + sizeof(std::int64_t) + 1;
      names_.push_back({{each.key.hash(), {std::exchange(next, next + size), size}}});
    }
    return names_;
  }

  template <class Item>
  std::span<const name> of(std::span<const Item> items, pane_id pane) {
    return of(items, [pane](const Item& /*each*/) { return pane; });
  }

private:
  byte_buffer bytes_;
  std::vector<name> names_;
};

class fixed_window final : public stream_operator {
public:
  fixed_window(operator_context& context, const window_layout& layout, window_grid grid)
      : context_{context}, grid_{std::move(grid)}, aggregate_{layout.aggregate()},
        writer_{layout, *aggregate_}, groups_{layout.key}, panes_{context.blocks(), "panes",
                                                                  keyed_options_for(context)},
        queues_{context.blocks(), keyed_options_for(context), *aggregate_},
        timers_{context.blocks(), keyed_options_for(context)},
        distinct_{context, aggregate_->distinct_columns()} {}

  step restore(restored_state& from) override {
    const keyed_restore rules = keyed_restore_for(context_, from);
    panes_.restore(rules);
    queues_.store().restore(rules);
    timers_.queue().restore(rules);
    distinct_.restore(rules);
    return compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    const std::span<const row_groups::group> groups = groups_.by_pane(rows, grid_);
    const auto names = names_[0].of(groups, [this](const row_groups::group& each) {
      const auto [first, last] = each.windows;
      return pane_names::pane_id{first, last - first == grid_.whole_slides()};
    });
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(panes_, names, index);
      const row_groups::group& each = groups[index];
      const state_key& pane = names[index].key;
      const std::optional<std::string_view> stored = panes_.get(pane);
      if (!stored) timers_.set(from_nanos(each.windows.first), each.key);
      panes_.put(pane, aggregate_->add(stored.value_or(std::string_view{}), each.rows));
      distinct_.add(each.key, each.rows);
    }
    return compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    const std::int64_t first_open = grid_.first_open(watermark);
    while (to_nanos(timers_.queue().next_time()) < first_open) {
      co_await close_window(to_nanos(timers_.queue().next_time()));
    }
    if (distinct_.wanted() && watermark != start_of_time) {
      co_await distinct_.admit_before(watermark);
      co_await distinct_.expire_before(watermark == end_of_time ? watermark
                                                                : grid_.span(first_open).start);
      co_await compact();
    }
  }

  void save(snapshot& to) override {
    panes_.save(to);
    queues_.store().save(to);
    timers_.queue().save(to);
    distinct_.save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return panes_.size() + queues_.entries() + distinct_.size();
  }

private:
  using timer_list = std::span<const due_timers::timer>;

  step close_window(std::int64_t number) {
    const window_span span = grid_.span(number);
    if (distinct_.wanted()) {
      co_await distinct_.admit_before(span.end);
      co_await distinct_.expire_before(span.start);
    }
    while (to_nanos(timers_.queue().next_time()) == number) {
      const timer_list due = timers_.take_through(from_nanos(number));
      if (grid_.overlaps()) {
        co_await slide(due, number, span);
      } else {
        co_await tumble(due, number, span);
      }
      co_await compact();
    }
  }

  /// The window is one pane.
  step tumble(timer_list due, std::int64_t number, window_span span) {
    const auto panes = names_[0].of(due, pane_names::pane_id{number, grid_.whole_slides() == 0});
    for (std::size_t index = 0; index < due.size(); ++index) {
      prefetch_ahead(panes_, panes, index);
      emit(due[index].key, span, panes_.get(panes[index].key).value());
      panes_.erase(panes[index].key);
      if (context_.full()) co_await context_.room();
    }
  }

  step slide(timer_list due, std::int64_t number, window_span span) {
    const auto shorter = names_[0].of(due, pane_names::pane_id{number, false});
    const auto following = names_[1].of(due, pane_names::pane_id{number + 1, false});
    const auto longer = names_[2].of(grid_.slide_divides_size() ? timer_list{} : due,
                                     pane_names::pane_id{number, true});
    for (std::size_t index = 0; index < due.size(); ++index) {
      for (const auto panes : {shorter, following, longer}) prefetch_ahead(panes_, panes, index);
      prefetch_ahead(queues_.store(), due, index);
      const state_key& key = due[index].key;
      queues_.open(key);
      enqueue(shorter[index].key, number, grid_.whole_slides() - 1);
      if (!longer.empty()) enqueue(longer[index].key, number, grid_.whole_slides());
      emit(key, span, queues_.total().rest);
      queues_.drop_through(number);
      // A pane that the next window takes in has set this timer already.
      if (!queues_.empty() && !panes_.get(following[index].key)) {
        timers_.set(from_nanos(number + 1), key);
      }
      queues_.close();
      if (context_.full()) co_await context_.room();
    }
  }

  void enqueue(const state_key& pane, std::int64_t first_window, std::int64_t more_windows) {
    const std::optional<std::string_view> accumulator = panes_.get(pane);
    if (!accumulator) return;
    queues_.push({{.last_window = first_window + more_windows}, *accumulator});
    panes_.erase(pane);
  }

  void emit(const state_key& key, const window_span& span, std::string_view accumulator) {
    writer_.emit(key.bytes(), span, accumulator, distinct_.counts(key), context_);
  }

  step compact() {
    return compact_all(context_, panes_, queues_.store(), timers_.queue(), distinct_);
  }

  operator_context& context_;
  window_grid grid_;
  std::unique_ptr<aggregation> aggregate_;
  window_writer writer_;
  row_groups groups_;

  /// Those that can still get rows.
  keyed_store panes_;
  pane_queues queues_;
  due_timers timers_;
  distinct_values distinct_;

  std::array<pane_names, 3> names_;
};

} // namespace

std::unique_ptr<stream_operator>
make_fixed_window(operator_context& context, const window_layout& layout, const window_grid& grid) {
  return std::make_unique<fixed_window>(context, layout, grid);
}

} // namespace weir
