// A partition is one entry: a header, then its best rows in order, then those that were pushed out
// but have yet to be taken back. A row that loses to the one in the last place costs one look-up
// for its batch, and one comparison.

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/aggregates/row_order.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/ranks/places.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <cstddef>

namespace weir {
namespace {

class short_list final : public group_logic {
public:
  short_list(operator_context& context, changed_groups& changed, const group_layout& layout,
             const top_list& list)
      : context_{context}, changed_{changed}, order_{layout.input, list.order, list.times},
        places_{list}, lists_{context.blocks(), "lists", keyed_options_for(context)} {}

  void take(group_list groups) override {
    if (places_.is_empty()) return;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(lists_, groups, index);
      take_group(groups[index]);
    }
  }

  step publish(due_list groups) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(lists_, groups, index);
      publish_group(groups[index]);
      if (context_.full()) co_await context_.room();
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

  struct listed_row {
    ranked_row head;
    std::string_view order;
    row_view row;

    static listed_row at(std::string_view list, std::size_t start) {
      const auto [stored, rest] = packed_value<ranked_row>::read(list.substr(start));
      return {stored, rest.substr(0, stored.order_size),
              row_view{rest.substr(stored.order_size, stored.row_size)}};
    }

    [[nodiscard]] std::size_t size() const { return sizeof head + head.order_size + head.row_size; }

    [[nodiscard]] std::strong_ordering compare_to(const listed_row& other) const {
      const std::strong_ordering by_key = order <=> other.order;
      return std::is_neq(by_key) ? by_key : row <=> other.row;
    }
  };

  void take_group(const row_groups::group& group) {
    std::string_view list = lists_.get(group.key).value_or("");
    const header before = list.empty() ? header{} : load<header>(list.data());
    header head = before;
    std::size_t winners = 0;
    for (const record* row : group.rows) {
      key_.clear();
      order_.append_key(row->row(), key_);
      const listed_row next{{row->count, {}, static_cast<std::uint32_t>(key_.size()), row->size},
                            key_.view(),
                            row->row()};
      if (head.last_start != 0 &&
          std::is_gteq(next.compare_to(listed_row::at(list, head.last_start))))
        continue;
      byte_buffer& to = drafts_[winners++ % 2];
      head = insert(list, next, to);
      list = to.view();
    }
    if (winners == 0) return;
    lists_.put(group.key, list);
    rows_ = rows_ + head.rows - before.rows;
    if (before.changed == 0) changed_.note(group);
  }

  header insert(std::string_view list, const listed_row& added, byte_buffer& to) const {
    header head{.changed = 1};
    to.clear();
    append_value(to, head);
    std::int64_t taken = 0;
    const auto append = [&](listed_row next) {
      if (head.last_start != 0) {
        if (next.head.shown.count == 0) return;
        next.head.count = 0;
      } else {
        ++head.rows;
        taken += next.head.count;
        if (taken >= places_.last_place()) head.last_start = static_cast<std::uint32_t>(to.size());
      }
      append_value(to, next.head);
      to.append(next.order);
      to.append(next.row.bytes());
    };
    bool placed = false;
    for (std::size_t start = sizeof head; start < list.size();) {
      listed_row next = listed_row::at(list, start);
      start += next.size();
      if (!placed) {
        const std::strong_ordering order = added.compare_to(next);
        if (std::is_lt(order)) append(added);
        if (std::is_eq(order)) next.head.count += added.head.count;
        placed = std::is_lteq(order);
      }
      append(next);
    }
    if (!placed) append(added);
    store(to.data(), head);
    return head;
  }

  void publish_group(const due_timers::timer& group) {
    const std::string_view list = lists_.get(group.key).value();
    auto head = load<header>(list.data());
    shown_.clear();
    places_.start();
    for (std::size_t start = sizeof head; start < list.size();) {
      const listed_row next = listed_row::at(list, start);
      const shown_copies now = places_.shown(places_.next({}, next.head.count), next.head.count);
      emit(next.row, places_.without(next.head.shown, now), -1, group.time);
      shown_.emplace_back(std::exchange(start, start + next.size()), now);
    }
    for (const auto& [start, now] : shown_) {
      const listed_row next = listed_row::at(list, start);
      emit(next.row, places_.without(now, next.head.shown), 1, group.time);
    }
    if (!changed_.revises()) {
      rows_ -= head.rows;
      lists_.erase(group.key);
      return;
    }
    const std::size_t size = shown_.size() > head.rows ? shown_[head.rows].first : list.size();
    shown_.resize(head.rows);
    char* to = lists_.edit(group.key, size).data();
    head.changed = 0;
    store(to, head);
    for (const auto& [start, now] : shown_) store(to + start + offsetof(ranked_row, shown), now);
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

  byte_buffer key_;
  std::array<byte_buffer, 2> drafts_;
  std::vector<std::pair<std::size_t, shown_copies>> shown_;
};

} // namespace

std::unique_ptr<group_logic> make_short_list(operator_context& context, changed_groups& changed,
                                             const group_layout& layout, const top_list& list) {
  return std::make_unique<short_list>(context, changed, layout, list);
}

} // namespace weir
