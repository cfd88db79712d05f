// Nearly every row belongs to its key's newest session, so that one is a single entry of a hash
// table. Earlier ones that are still open are in a tree, where a straggler finds and merges them.
//
// A session has one timer, set for where it ended at the time. Rows do not move the timer: if it
// fires too soon, it is set again. A row exactly at a session's end still joins it, so the session
// closes, and is freed, only when the watermark is past its end.

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/windows/distinct_values.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/actors/operators/windows/timer_wheel.hpp>
#include <weir/actors/operators/windows/window_operators.hpp>

namespace weir {
namespace {

class session_window final : public stream_operator {
public:
  session_window(operator_context& context, const window_layout& layout, duration gap)
      : context_{context}, gap_{gap}, aggregate_{layout.aggregate()}, writer_{layout, *aggregate_},
        groups_{layout.key}, newest_{context.blocks(), "newest", keyed_options_for(context)},
        earlier_{context.blocks(), "earlier", keyed_options_for(context)},
        timers_{context.blocks(), keyed_options_for(context)},
        distinct_{context, aggregate_->distinct_columns(), false,
                  [this](const state_key& key, timestamp time) { return start_at(key, time); }} {}

  step restore(restored_state& from) override {
    const keyed_restore rules = keyed_restore_for(context_, from);
    newest_.restore(rules);
    earlier_.restore(rules);
    timers_.restore(rules);
    distinct_.restore(rules);
    return compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    const std::span<const row_groups::group> groups = groups_.by_key(rows, gap_);
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(newest_, groups, index);
      const row_groups::group& each = groups[index];
      for (aggregation::row_list rest = each.rows; !rest.empty();) {
        const aggregation::row_list burst = first_burst(rest, gap_);
        add(each.key, burst);
        rest = rest.subspan(burst.size());
      }
      distinct_.add(each.key, each.rows);
      if (overdue()) co_await compact();
    }
    co_await compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    while (distinct_.admit_some_before(watermark)) co_await compact();
    for (auto due = timers_.take_before(watermark); !due.empty();
         due = timers_.take_before(watermark)) {
      for (std::size_t index = 0; index < due.size(); ++index) {
        prefetch_ahead(newest_, due, index);
        const state_key& key = due[index].key;
        while (const std::optional<closed_session> closed = close_first(key, watermark)) {
          while (distinct_.forget_some_of(key, closed->start)) co_await compact();
          if (context_.full()) co_await context_.room();
          if (closed->was_last) break;
          if (overdue()) co_await compact();
        }
        if (overdue()) co_await compact();
      }
      co_await compact();
    }
    co_await compact();
  }

  /// A session that ends at the watermark is open, and its last instant is before that.
  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return shifted(inputs[0].watermark, duration{-1});
  }

  void save(snapshot& to) override {
    newest_.save(to);
    earlier_.save(to);
    timers_.save(to);
    distinct_.save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return newest_.size() + earlier_.size() + distinct_.size();
  }

private:
  struct header {
    window_span span;

    /// The time of its timer. Other timers are left over from sessions that it has swallowed.
    timestamp alarm = end_of_time;

    /// In a key's newest session: how many more the key has.
    std::uint64_t earlier = 0;
  };

  using session = packed_value<header>;

  void add(const state_key& key, aggregation::row_list burst) {
    header added{.span = {burst.front()->time, shifted(burst.back()->time, gap_)}};
    const std::optional<std::string_view> stored = newest_.get(key);
    if (!stored) return put_newest(key, {added, aggregate_->add({}, burst)});

    session newest = session::read(*stored);
    if (added.span.start > newest.head.span.end) {
      earlier_.put(key, subkey(newest.head.span.start), *stored);
      added.earlier = newest.head.earlier + 1;
      return put_newest(key, {added, aggregate_->add({}, burst)});
    }

    const bool joins_newest = added.span.end >= newest.head.span.start;
    session merged{added, aggregate_->add(joins_newest ? newest.rest : std::string_view{}, burst)};
    if (newest.head.earlier > 0 && added.span.start < newest.head.span.start) [[unlikely]] {
      newest.head.earlier -= swallow_earlier(key, merged);
    }
    if (joins_newest) {
      widen(merged.head, newest.head);
      merged.head.earlier = newest.head.earlier;
      return put_newest(key, merged);
    }
    put_earlier(key, merged);
    ++newest.head.earlier;
    put_newest(key, newest);
  }

  /// Merges the earlier sessions that `into` touches, and returns how many.
  std::uint64_t swallow_earlier(const state_key& key, session& into) {
    const window_span reach = into.head.span;
    std::uint64_t count = 0;
    for (; const auto found = earlier_.at_or_before(key, subkey(reach.end)); ++count) {
      const session other = session::read(found->value);
      if (other.head.span.end < reach.start) break;
      into.rest = aggregate_->merge(other.rest, into.rest);
      widen(into.head, other.head);
      earlier_.erase(key, found->subkey);
    }
    return count;
  }

  static void widen(header& one, const header& other) {
    one.span = {std::min(one.span.start, other.span.start), std::max(one.span.end, other.span.end)};
    one.alarm = std::min(one.alarm, other.alarm);
  }

  struct closed_session {
    timestamp start;
    bool was_last = false;
  };

  /// Emits a key's first session if the watermark is past it, or else sees that it has a timer. A
  /// key's sessions end in order, so it does not matter which of them the timer was for.
  std::optional<closed_session> close_first(const state_key& key, timestamp watermark) {
    const std::optional<std::string_view> stored = newest_.get(key);
    if (!stored) return std::nullopt;
    session newest = session::read(*stored);
    const bool alone = newest.head.earlier == 0;
    session first = alone ? newest : session::read(earlier_.first(key).value().value);
    if (first.head.alarm >= watermark) return std::nullopt;

    const window_span span = first.head.span;
    if (span.end >= watermark) {
      first.head.alarm = end_of_time;
      alone ? put_newest(key, first) : put_earlier(key, first);
      return std::nullopt;
    }
    writer_.emit(key.bytes(), span, first.rest, distinct_.counts(key, span.start), context_);
    if (alone) {
      newest_.erase(key);
    } else {
      earlier_.erase(key, subkey(span.start));
      --newest.head.earlier;
      put_newest(key, newest);
    }
    return closed_session{span.start, alone};
  }

  /// Field by field, since a header that was built so cannot be copied whole without a stall.
  [[gnu::always_inline]] void put_newest(const state_key& key, const session& value) {
    const header& head = value.head;
    char* to = newest_.edit(key, sizeof head + value.rest.size()).data();
    store(to + offsetof(header, span.start), head.span.start);
    store(to + offsetof(header, span.end), head.span.end);
    store(to + offsetof(header, alarm), alarm_of(key, head));
    store(to + offsetof(header, earlier), head.earlier);
    if (value.rest.data() != to + sizeof head) copy_short(value.rest, to + sizeof head);
  }

  void put_earlier(const state_key& key, session value) {
    value.head.alarm = alarm_of(key, value.head);
    earlier_.put(key, subkey(value.head.span.start), value.write(value_));
  }

  /// Sets a timer if the session has none.
  [[gnu::always_inline]] timestamp alarm_of(const state_key& key, const header& head) {
    if (head.alarm != end_of_time) return head.alarm;
    timers_.set(head.span.end, key);
    return head.span.end;
  }

  timestamp start_at(const state_key& key, timestamp time) {
    const timestamp newest = session::read(newest_.get(key).value()).head.span.start;
    if (time >= newest) return newest;
    return load_sortable_time(earlier_.at_or_before(key, subkey(time)).value().subkey.data());
  }

  std::string_view subkey(timestamp start) {
    subkey_.clear();
    append_sortable(subkey_, start);
    return subkey_.view();
  }

  [[nodiscard]] bool overdue() const {
    return newest_.overdue() || earlier_.overdue() || distinct_.overdue();
  }

  step compact() { return compact_all(context_, newest_, earlier_, timers_, distinct_); }

  operator_context& context_;
  duration gap_;
  std::unique_ptr<aggregation> aggregate_;
  window_writer writer_;
  row_groups groups_;

  keyed_store newest_;
  sorted_store earlier_;
  timer_wheel timers_;
  distinct_values distinct_;

  byte_buffer subkey_;
  byte_buffer value_;
};

} // namespace

std::unique_ptr<stream_operator> make_session_window(operator_context& context,
                                                     const window_layout& layout, duration gap) {
  return std::make_unique<session_window>(context, layout, gap);
}

} // namespace weir
