// A partition is one entry: a header, then its best rows in order, then those that were pushed out
// but have yet to be taken back. A batch costs it one look-up and at most one rewrite, and a row
// that loses to the one in the last place costs a comparison of two numbers.

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/aggregates/row_order.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/ranks/places.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <algorithm>

namespace weir {
namespace {

/// Comes before each row of a list. Copies beyond the last place are not counted.
struct listed_head {
  std::uint64_t prefix = 0;
  std::uint32_t size = 0;
  std::uint16_t count = 0;
  std::uint8_t first_shown = 0;
  std::uint8_t copies_shown = 0;

  [[nodiscard]] shown_copies shown() const { return {first_shown, copies_shown}; }
};

struct listed_row {
  listed_head head;
  const char* data = nullptr;

  static listed_row of(const record& row, const row_order& order) {
    const auto count = static_cast<std::uint16_t>(std::min(row.count, most_short_places));
    return {{order.prefix_of(row.row()), row.size, count}, row.data};
  }

  static listed_row at(const char* start) {
    return {load<listed_head>(start), start + sizeof(listed_head)};
  }

  [[nodiscard]] row_view row() const { return row_view{{data, head.size}}; }
  [[nodiscard]] const char* end() const { return data + head.size; }

  [[nodiscard]] std::strong_ordering compare_to(const listed_row& other,
                                                const row_order& order) const {
    if (head.prefix != other.head.prefix) return head.prefix <=> other.head.prefix;
    return order.compare(row(), other.row());
  }
};

class short_list final : public group_logic {
public:
  short_list(operator_context& context, changed_groups& changed, const group_layout& layout,
             const top_list& list)
      : context_{context}, changed_{changed}, order_{layout.input, list.order, list.times},
        places_{list}, lists_{context.blocks(), "lists", keyed_options_for(context)} {}

  step take(group_list groups) override {
    for (std::size_t index = 0; index < groups.size() && !places_.is_empty(); ++index) {
      prefetch_ahead(lists_, groups, index);
      take_group(groups[index]);
      if (lists_.overdue()) co_await compact_all(context_, lists_);
    }
  }

  step publish(due_list groups) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(lists_, groups, index);
      publish_group(groups[index]);
      if (context_.full()) co_await context_.room();
      if (lists_.overdue()) co_await compact_all(context_, lists_);
    }
  }

  bool compact() override { return lists_.compact(); }

  void save(snapshot& to) override {
    lists_.save(to);
    byte_buffer count;
    row_writer{count}.integer(static_cast<std::int64_t>(rows_));
    to.parts.push_back({.name = size_part, .data = std::string{count.view()}});
  }

  void restore(const keyed_restore& from) override {
    keyed_restore rules = from;
    if (!from.changes_nothing()) {
      rules.rewrite = [this](std::string_view /*key*/, std::string_view list, byte_buffer& to) {
        rows_ += load<header>(list.data()).rows;
        to.append(list);
      };
    } else if (!from.snapshots.empty()) {
      if (const state_part* part = from.snapshots[0]->find(size_part))
        rows_ = static_cast<std::size_t>(row_view{part->data}[0].integer());
    }
    lists_.restore(std::move(rules));
  }

  [[nodiscard]] std::size_t state_rows() const override { return rows_; }

private:
  static constexpr const char* size_part = "lists.rows";

  struct header {
    /// Where the row in the last place starts; zero while there is none.
    std::uint32_t last_start = 0;
    /// Those that have not been pushed out.
    std::uint16_t rows = 0;
    std::uint16_t changed = 0;
  };

  void take_group(const row_groups::group& group) {
    const std::string_view list = lists_.get(group.key).value_or("");
    const header before = list.empty() ? header{} : load<header>(list.data());
    if (!(places_.last_place() == 1 ? find_winner(group.rows, list, before)
                                    : find_winners(group.rows, list, before)))
      return;
    rows_ = rows_ + best_.size() - before.rows;
    if (before.changed == 0) changed_.note(group);

    header head{.rows = static_cast<std::uint16_t>(best_.size()), .changed = 1};
    std::size_t size = sizeof head;
    for (const listed_row& each : best_) {
      if (taken_ >= places_.last_place()) head.last_start = static_cast<std::uint32_t>(size);
      size += sizeof each.head + each.head.size;
    }
    for (const listed_row& each : pushed_out_) size += sizeof each.head + each.head.size;
    // The rows that stay lie in the entry itself.
    draft_.clear();
    char* to = list.empty() ? lists_.edit(group.key, size).data() : draft_.room(size);
    store(to, head);
    to += sizeof head;
    for (const std::vector<listed_row>* rows : {&best_, &pushed_out_}) {
      for (const listed_row& each : *rows) {
        store(to, each.head);
        to = copy_short(each.row().bytes(), to + sizeof each.head);
      }
    }
    if (!list.empty()) lists_.put(group.key, {draft_.data(), size});
  }

  /// These two return whether the list changes, and if so leave it in `best_` and `pushed_out_`.
  bool find_winner(record_list rows, std::string_view list, const header& head) {
    listed_row winner = listed_row::of(*rows.front(), order_);
    for (const record* row : rows.subspan(1)) {
      const listed_row next = listed_row::of(*row, order_);
      if (std::is_lt(next.compare_to(winner, order_))) winner = next;
    }
    if (head.last_start != 0 &&
        std::is_gteq(winner.compare_to(listed_row::at(&list[head.last_start]), order_)))
      return false;
    open(list, head);
    if (!best_.empty()) push_out_last();
    best_.push_back(winner);
    taken_ = 1;
    return true;
  }

  bool find_winners(record_list rows, std::string_view list, const header& head) {
    bool is_full = head.last_start != 0;
    listed_row last = is_full ? listed_row::at(&list[head.last_start]) : listed_row{};
    bool is_open = false;
    for (const record* row : rows) {
      const listed_row next = listed_row::of(*row, order_);
      if (is_full && std::is_gteq(next.compare_to(last, order_))) continue;
      if (!std::exchange(is_open, true)) open(list, head);
      insert(next);
      is_full = taken_ >= places_.last_place();
      last = best_.back();
    }
    return is_open;
  }

  void open(std::string_view list, const header& head) {
    best_.clear();
    pushed_out_.clear();
    taken_ = 0;
    for (std::size_t start = sizeof head; start < list.size();) {
      const listed_row next = listed_row::at(&list[start]);
      (best_.size() < head.rows ? best_ : pushed_out_).push_back(next);
      taken_ += next.head.count;
      start += sizeof next.head + next.head.size;
    }
  }

  void insert(const listed_row& added) {
    auto place = best_.begin();
    std::strong_ordering order = std::strong_ordering::less;
    while (place != best_.end() && std::is_gt(order = added.compare_to(*place, order_))) ++place;
    if (std::is_eq(order)) {
      place->head.count += added.head.count;
    } else {
      best_.insert(place, added);
    }
    taken_ += added.head.count;
    while (taken_ - best_.back().head.count >= places_.last_place()) push_out_last();
  }

  void push_out_last() {
    listed_row& last = best_.back();
    taken_ -= std::exchange(last.head.count, 0);
    if (last.head.copies_shown > 0) pushed_out_.push_back(last);
    best_.pop_back();
  }

  void publish_group(const due_timers::timer& group) {
    const std::string_view list = lists_.get(group.key).value();
    auto head = load<header>(list.data());
    open(list, head);
    for (const listed_row& each : pushed_out_)
      emit(each.row(), {each.head.shown()}, -1, group.time);
    shown_.clear();
    places_.start();
    for (const listed_row& each : best_) {
      shown_.push_back(places_.shown(places_.next({}, each.head.count), each.head.count));
      if (each.head.copies_shown > 0)
        emit(each.row(), places_.without(each.head.shown(), shown_.back()), -1, group.time);
    }
    for (std::size_t index = 0; index < best_.size(); ++index) {
      emit(best_[index].row(), places_.without(shown_[index], best_[index].head.shown()), 1,
           group.time);
    }
    if (!changed_.revises()) {
      rows_ -= head.rows;
      lists_.erase(group.key);
      return;
    }
    char* to =
        lists_.edit(group.key, static_cast<std::size_t>(best_.back().end() - list.data())).data();
    head.changed = 0;
    store(to, head);
    to += sizeof head;
    for (std::size_t index = 0; index < best_.size(); ++index) {
      listed_head& each = best_[index].head;
      each.first_shown = static_cast<std::uint8_t>(shown_[index].first);
      each.copies_shown = static_cast<std::uint8_t>(shown_[index].count);
      store(to, each);
      to += sizeof each + each.size;
    }
  }

  void emit(row_view row, const std::array<shown_copies, 2>& copies, std::int64_t sign,
            timestamp instant) {
    for (shown_copies left : copies) {
      while (left.count > 0) places_.emit(row, left, sign, instant, changed_, context_.out());
    }
  }

  operator_context& context_;
  changed_groups& changed_;
  row_order order_;
  place_counter places_;
  keyed_store lists_;
  std::size_t rows_ = 0;

  /// The list at hand, and the places that it takes.
  std::vector<listed_row> best_;
  std::vector<listed_row> pushed_out_;
  std::int64_t taken_ = 0;

  byte_buffer draft_;
  std::vector<shown_copies> shown_;
};

} // namespace

std::unique_ptr<group_logic> make_short_list(operator_context& context, changed_groups& changed,
                                             const group_layout& layout, const top_list& list) {
  return std::make_unique<short_list>(context, changed, layout, list);
}

combining leading_rows(const group_layout& layout, const top_list& list) {
  const auto kept = static_cast<std::size_t>(place_counter{list}.last_place());
  const auto make = [layout, list, kept]() -> group_combiner {
    return [order = std::make_shared<row_order>(layout.input, list.order, list.times),
            kept](record_list rows, batch_builder& out) {
      std::vector<std::pair<listed_row, const record*>> ranked;
      ranked.reserve(rows.size());
      for (const record* row : rows) ranked.emplace_back(listed_row::of(*row, *order), row);
      const auto end = ranked.begin() + static_cast<std::ptrdiff_t>(kept);
      std::ranges::nth_element(ranked, end, [&](const auto& one, const auto& other) {
        return std::is_lt(one.first.compare_to(other.first, *order));
      });
      std::for_each(ranked.begin(), end, [&](const auto& each) { out.add(*each.second); });
    };
  };
  return {.make = make, .least_rows = kept + 1};
}

} // namespace weir
