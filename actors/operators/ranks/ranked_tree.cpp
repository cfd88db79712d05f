// A partition's rows are a tree, in their order. Its cutoff is what the row in the last place sorts
// by, and a row beyond that changes no result. If rows can be taken back, such a row is stored all
// the same, for it may move up. If not, it is dropped, and so are those that it pushes out.
//
// Publishing walks from the first row to the last that is or was in the list.

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/aggregates/row_order.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/ranks/places.hpp>
#include <weir/state/keyed/sorted_store.hpp>

namespace weir {
namespace {

class ranked_tree final : public group_logic {
public:
  ranked_tree(operator_context& context, changed_groups& changed, const group_layout& layout,
              const top_list& list)
      : context_{context}, changed_{changed}, retracts_{layout.retracts}, ranking_{list.places},
        order_{layout.input, list.order, list.times}, places_{list},
        partitions_{context.blocks(), "partitions", keyed_options_for(context)},
        rows_{context.blocks(), "rows", keyed_options_for(context)}, cursor_{rows_} {}

  void take(group_list groups) override {
    if (places_.is_empty()) return;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(partitions_, groups, index);
      prefetch_ahead(rows_, groups, index);
      const row_groups::group& group = groups[index];
      load_partition(group.key);
      bool changes_list = false;
      for (const record* row : group.rows) changes_list |= take_row(group.key, *row);
      if (!changes_list) continue;
      if (std::exchange(head_.changed, 1) == 0) changed_.note(group);
      store_partition(group.key);
    }
  }

  step publish(due_list groups) override {
    std::size_t walked = 0;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(partitions_, groups, index);
      prefetch_ahead(rows_, groups, index);
      const due_timers::timer& group = groups[index];
      load_partition(group.key);
      for (std::int64_t sign = head_.shown_rows > 0 ? -1 : 1; sign <= 1; sign += 2) {
        start_walk(group.key, sign);
        while (const std::optional<row_view> row = walk_on(group.key, sign)) {
          for (shown_copies& left : unsent_) {
            while (left.count > 0) {
              places_.emit(*row, left, sign, group.time, changed_, context_.out());
              if (context_.full()) co_await context_.room();
            }
          }
          if (++walked % context_.limits().batch_rows == 0) co_await compact_all(context_, *this);
        }
      }
      if (!changed_.revises()) rows_.erase_all(group.key);
      head_.changed = 0;
      store_partition(group.key);
    }
  }

  bool compact() override { return partitions_.compact() || rows_.compact(); }

  void save(snapshot& to) override {
    partitions_.save(to);
    rows_.save(to);
  }

  void restore(const keyed_restore& from) override {
    partitions_.restore(from);
    rows_.restore(from);
  }

  [[nodiscard]] std::size_t state_rows() const override { return rows_.size(); }

private:
  /// Followed by the cutoff.
  struct header {
    /// If rows only come: the places taken, in all and at the cutoff.
    std::int64_t taken = 0;
    std::int64_t taken_at_cutoff = 0;

    /// The entries that stand downstream.
    std::int64_t shown_rows = 0;
    std::uint32_t has_cutoff = 0;
    std::uint32_t changed = 0;
  };

  void load_partition(const state_key& key) {
    const std::optional<std::string_view> stored = partitions_.get(key);
    const auto [head, cutoff] =
        stored ? packed_value<header>::read(*stored) : packed_value<header>{};
    head_ = head;
    cutoff_.assign(cutoff);
  }

  void store_partition(const state_key& key) {
    if (head_.changed == 0 && rows_.count(key) == 0) {
      partitions_.erase(key);
    } else {
      partitions_.put(key, packed_value<header>{head_, cutoff_}.write(value_));
    }
  }

  /// The part of a subkey that rows with one place share.
  [[nodiscard]] std::string_view tie_of(std::string_view subkey, const ranked_row& row) const {
    return ranking_ == row_ranking::row_number ? subkey : subkey.substr(0, row.order_size);
  }

  /// Returns whether the list may have changed.
  bool take_row(const state_key& key, const record& row) {
    subkey_.clear();
    order_.append_key(row.row(), subkey_);
    ranked_row entry{0, {}, static_cast<std::uint32_t>(subkey_.size()), row.size};
    subkey_.append(row.row().bytes());
    const std::string_view tie = tie_of(subkey_.view(), entry);
    const bool is_beyond = head_.has_cutoff != 0 && tie > cutoff_;
    if (is_beyond && !retracts_) return false;

    std::int64_t places = row.count;
    if (!retracts_ && ranking_ == row_ranking::dense_rank) {
      const auto peer = rows_.at_or_after(key, tie);
      places = peer && peer->subkey.starts_with(tie) ? 0 : 1;
    }
    if (const auto stored = rows_.get(key, subkey_.view()))
      entry = load<ranked_row>(stored->data());
    entry.count += row.count;
    store_row(key, subkey_.view(), entry);
    if (!retracts_) push_out(key, tie, places);
    return !is_beyond;
  }

  void store_row(const state_key& key, std::string_view subkey, const ranked_row& row) {
    if (row.count == 0 && row.shown.count == 0) {
      rows_.erase(key, subkey);
    } else {
      rows_.put(key, subkey, bytes_of(std::span{&row, 1}));
    }
  }

  void push_out(const state_key& key, std::string_view tie, std::int64_t places) {
    head_.taken += places;
    if (head_.taken < places_.last_place()) return;
    if (head_.has_cutoff == 0) {
      cut_off_at(key, rows_.last(key).value());
    } else if (tie == cutoff_) {
      head_.taken_at_cutoff += places;
    }
    while (head_.taken - head_.taken_at_cutoff >= places_.last_place()) {
      head_.taken -= head_.taken_at_cutoff;
      visit_cutoff(key, [&](std::string_view subkey, ranked_row row) {
        row.count = 0;
        store_row(key, subkey, row);
      });
      cut_off_at(key, rows_.before(key, cutoff_).value());
    }
  }

  void cut_off_at(const state_key& key, const sorted_entry& last) {
    head_.has_cutoff = 1;
    cutoff_.assign(tie_of(last.subkey, load<ranked_row>(last.value.data())));
    const bool is_dense = ranking_ == row_ranking::dense_rank;
    head_.taken_at_cutoff = is_dense ? 1 : 0;
    if (is_dense) return;
    visit_cutoff(key, [this](std::string_view /*subkey*/, const ranked_row& row) {
      head_.taken_at_cutoff += row.count;
    });
  }

  template <class Visit>
  void visit_cutoff(const state_key& key, const Visit& visit) {
    cursor_.seek(key, cutoff_);
    for (auto entry = cursor_.next(); entry && entry->subkey.starts_with(cutoff_);
         entry = cursor_.next())
      visit(entry->subkey, load<ranked_row>(entry->value.data()));
  }

  /// A walk with a `sign` of -1 finds what leaves. One with 1 finds what comes, and records both.
  void start_walk(const state_key& key, std::int64_t sign) {
    cursor_.seek(key);
    places_.start();
    unvisited_ = head_.shown_rows;
    if (sign < 0) return;
    head_.shown_rows = 0;
    if (retracts_) head_.has_cutoff = 0;
  }

  /// The next row, whose copies to emit are then in `unsent_`.
  std::optional<row_view> walk_on(const state_key& key, std::int64_t sign) {
    const std::optional<sorted_entry> entry = cursor_.next();
    if (!entry) return std::nullopt;
    auto row = load<ranked_row>(entry->value.data());
    const std::int64_t place =
        row.count > 0 ? places_.next(entry->subkey.substr(0, row.order_size), row.count) : 0;
    if (head_.has_cutoff == 0 && sign > 0 && places_.taken() >= places_.last_place()) {
      head_.has_cutoff = 1;
      cutoff_.assign(tie_of(entry->subkey, row));
    }
    if (place > places_.last_place() && unvisited_ == 0) return std::nullopt;
    unvisited_ -= row.shown.count > 0 ? 1 : 0;

    const shown_copies now = places_.shown(place, row.count);
    unsent_ = sign < 0 ? places_.without(row.shown, now) : places_.without(now, row.shown);
    if (sign > 0 && changed_.revises()) {
      head_.shown_rows += now.count > 0 ? 1 : 0;
      if (std::exchange(row.shown, now) != now) store_row(key, entry->subkey, row);
    }
    return row_view{entry->subkey.substr(row.order_size)};
  }

  operator_context& context_;
  changed_groups& changed_;
  bool retracts_;
  row_ranking ranking_;
  row_order order_;
  place_counter places_;

  keyed_store partitions_;
  sorted_store rows_;
  sorted_store::cursor cursor_;

  /// Of the partition at hand.
  header head_;
  std::string cutoff_;
  std::int64_t unvisited_ = 0;
  std::array<shown_copies, 2> unsent_;

  byte_buffer subkey_;
  byte_buffer value_;
};

} // namespace

std::unique_ptr<group_logic> make_ranked_tree(operator_context& context, changed_groups& changed,
                                              const group_layout& layout, const top_list& list) {
  return std::make_unique<ranked_tree>(context, changed, layout, list);
}

} // namespace weir
