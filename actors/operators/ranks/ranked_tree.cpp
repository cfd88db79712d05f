// A partition's rows are a tree, in their order. Two boundaries in it stand at the last place that
// is skipped and at the last that is shown, and count the places up to there. A row beyond them
// changes no result. If rows can be taken back it is stored all the same, for it may move up; if
// not, it is dropped, and so are those that are pushed out.
//
// A second tree has the rows that have changed between the boundaries, and those that a boundary
// has passed. Publishing reads only that, and, if places are shown, the rows whose places shift.

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/aggregates/row_order.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/ranks/places.hpp>
#include <weir/state/keyed/sorted_store.hpp>

namespace weir {
namespace {

/// Stored under the order's key and the row. One that has left stays among the changes, with a
/// count of zero, until it has been taken back.
struct ranked_row {
  std::int64_t count = 0;
  shown_copies shown = {};
  std::uint64_t order_size = 0;

  static ranked_row of(const sorted_entry& entry) { return load<ranked_row>(entry.value.data()); }
  [[nodiscard]] std::string_view bytes() const { return bytes_of(std::span{this, 1}); }
};

/// A position in a partition. A *tie* is the part of a subkey that rows with one place share.
struct list_boundary {
  struct counts {
    /// The places taken up to and including `tie`, and by `tie` alone.
    std::int64_t through = 0;
    std::int64_t at = 0;
    /// If not, it is before all rows.
    std::uint32_t is_placed = 0;
    std::uint32_t tie_size = 0;
  };

  counts places;
  std::string tie;

  [[nodiscard]] bool is_placed() const { return places.is_placed != 0; }
  [[nodiscard]] bool is_at(std::string_view other) const { return is_placed() && tie == other; }
  [[nodiscard]] bool is_before(std::string_view other) const { return !is_placed() || tie < other; }
  [[nodiscard]] std::int64_t before() const { return places.through - places.at; }

  void count(std::string_view changed, std::int64_t gained) {
    if (is_before(changed)) return;
    places.through += gained;
    if (tie == changed) places.at += gained;
  }

  void write(byte_buffer& to) {
    places.tie_size = static_cast<std::uint32_t>(tie.size());
    append_value(to, places);
    to.append(tie);
  }

  /// Returns what follows it.
  std::string_view read(std::string_view stored) {
    const auto [head, rest] =
        stored.empty() ? packed_value<counts>{} : packed_value<counts>::read(stored);
    places = head;
    tie.assign(rest.substr(0, head.tie_size));
    return rest.substr(head.tie_size);
  }
};

class ranked_tree final : public group_logic {
public:
  ranked_tree(operator_context& context, changed_groups& changed, const group_layout& layout,
              const top_list& list)
      : context_{context}, changed_{changed}, retracts_{layout.retracts},
        shows_places_{list.place_column.has_value()}, ranking_{list.places}, order_{layout.input,
                                                                                    list.order,
                                                                                    list.times},
        places_{list}, partitions_{context.blocks(), "partitions", keyed_options_for(context)},
        rows_{context.blocks(), "rows", keyed_options_for(context)},
        changes_{context.blocks(), "changes", keyed_options_for(context)}, cursor_{rows_},
        change_cursor_{changes_} {}

  step take(group_list groups) override {
    for (std::size_t index = 0; index < groups.size() && !places_.is_empty(); ++index) {
      prefetch_ahead(partitions_, groups, index);
      prefetch_ahead(rows_, groups, index);
      const row_groups::group& group = groups[index];
      const bool was_noted = load_partition(group.key);
      bool changes_list = false;
      for (const record* row : group.rows) {
        if (is_overdue()) co_await compact_all(context_, *this);
        if (!take_row(*row)) continue;
        changes_list = true;
        if (!retracts_) co_await settle(last_, places_.last_place());
      }
      if (!changes_list) continue;
      if (!was_noted) changed_.note(group);
      store_partition(true);
    }
  }

  step publish(due_list groups) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(partitions_, groups, index);
      prefetch_ahead(rows_, groups, index);
      const due_timers::timer& group = groups[index];
      load_partition(group.key);
      instant_ = group.time;
      if (places_.first_place() > 1) co_await settle(first_, places_.first_place() - 1);
      co_await settle(last_, places_.last_place());
      for (std::int64_t sign = -1; sign <= 1; sign += 2) {
        co_await emit_changes(sign);
        if (shows_places_) co_await emit_shifts(sign);
      }
      while (changes_.erase_some(key_)) co_await compact_all(context_, *this);
      while (!changed_.revises() && rows_.erase_some(key_)) co_await compact_all(context_, *this);
      store_partition(false);
    }
  }

  bool compact() override { return partitions_.compact() || rows_.compact() || changes_.compact(); }

  void save(snapshot& to) override {
    partitions_.save(to);
    rows_.save(to);
    changes_.save(to);
  }

  void restore(const keyed_restore& from) override {
    partitions_.restore(from);
    rows_.restore(from);
    changes_.restore(from);
  }

  [[nodiscard]] std::size_t state_rows() const override { return rows_.size(); }

private:
  /// Its entry has the two boundaries, and then a byte if it is among the changed groups.
  bool load_partition(const state_key& key) {
    key_ = key;
    return !last_.read(first_.read(partitions_.get(key).value_or(""))).empty();
  }

  void store_partition(bool is_noted) {
    if (!is_noted && rows_.count(key_) == 0) {
      partitions_.erase(key_);
      return;
    }
    subkey_.clear();
    first_.write(subkey_);
    last_.write(subkey_);
    if (is_noted) subkey_.push_back(1);
    partitions_.put(key_, subkey_.view());
  }

  [[nodiscard]] std::string_view tie_of(std::string_view subkey, const ranked_row& row) const {
    return ranking_ == row_ranking::row_number ? subkey : subkey.substr(0, row.order_size);
  }

  [[nodiscard]] std::string_view tie_of(const sorted_entry& entry) const {
    return tie_of(entry.subkey, ranked_row::of(entry));
  }

  [[nodiscard]] bool is_inside(std::string_view tie) const {
    return (first_.is_before(tie) || first_.is_at(tie)) && !last_.is_before(tie);
  }

  [[nodiscard]] bool is_overdue() const { return rows_.overdue() || changes_.overdue(); }

  bool has_rows(std::string_view tie) {
    const std::optional<sorted_entry> first = rows_.at_or_after(key_, tie);
    return first && first->subkey.starts_with(tie);
  }

  /// Returns whether the list may have changed.
  bool take_row(const record& row) {
    subkey_.clear();
    order_.append_key(row.row(), subkey_);
    ranked_row entry{.order_size = subkey_.size()};
    subkey_.append(row.row().bytes());
    const std::string_view subkey = subkey_.view();
    const std::string_view tie = tie_of(subkey, entry);
    const bool is_beyond = last_.places.through >= places_.last_place() && last_.is_before(tie);
    if (is_beyond && !retracts_) return false;

    const bool inside = is_inside(tie);
    const bool counts_ties = ranking_ == row_ranking::dense_rank && !is_beyond;
    const int had_rows = counts_ties && has_rows(tie) ? 1 : 0;
    std::optional<std::string_view> stored = rows_.get(key_, subkey);
    if (!stored && inside && retracts_) stored = changes_.get(key_, subkey);
    if (stored) entry = load<ranked_row>(stored->data());
    entry.count += row.count;
    store_row(subkey, entry, inside || entry.shown.count > 0);
    if (is_beyond) return false;

    const std::int64_t gained = counts_ties ? (has_rows(tie) ? 1 : 0) - had_rows : row.count;
    first_.count(tie, gained);
    last_.count(tie, gained);
    return true;
  }

  void store_row(std::string_view subkey, const ranked_row& row, bool is_change) {
    if (row.count == 0) {
      rows_.erase(key_, subkey);
    } else {
      rows_.put(key_, subkey, row.bytes());
    }
    if (!is_change) return;
    if (row.count == 0 && row.shown.count == 0) {
      changes_.erase(key_, subkey);
    } else {
      changes_.put(key_, subkey, row.bytes());
    }
  }

  enum class tie_visit : std::uint8_t { only_count, note, drop };

  /// Goes over the rows at a boundary, and counts their places anew.
  step visit(list_boundary& which, tie_visit what) {
    std::int64_t copies = 0;
    cursor_.seek(key_, which.tie);
    for (auto entry = cursor_.next(); entry && entry->subkey.starts_with(which.tie);
         entry = cursor_.next()) {
      ranked_row row = ranked_row::of(*entry);
      copies += row.count;
      if (what == tie_visit::note) changes_.put(key_, entry->subkey, entry->value);
      if (what == tie_visit::drop) store_row(entry->subkey, {0, row.shown, row.order_size}, true);
      if (ranking_ == row_ranking::row_number) break;
      if (is_overdue()) co_await compact_all(context_, *this);
    }
    which.places.at =
        ranking_ == row_ranking::dense_rank ? std::min<std::int64_t>(copies, 1) : copies;
  }

  /// Moves a boundary to the rows that take the `place`, or to the last if there are too few.
  step settle(list_boundary& which, std::int64_t place) {
    const bool drops = !retracts_ && &which == &last_;
    // A boundary can fall between the copies of a row.
    const auto splits = [&] { return ranking_ == row_ranking::row_number && which.places.at > 1; };
    if (splits()) co_await visit(which, tie_visit::note);
    while (which.before() >= place) {
      co_await visit(which, drops ? tie_visit::drop : tie_visit::note);
      if (drops) first_.count(which.tie, -which.places.at);
      which.places.through -= which.places.at;
      const sorted_entry previous = rows_.before(key_, which.tie).value();
      which.places.at = ranking_ == row_ranking::dense_rank ? 1 : ranked_row::of(previous).count;
      which.tie.assign(tie_of(previous));
      if (ranking_ == row_ranking::rank) co_await visit(which, tie_visit::only_count);
      if (is_overdue()) co_await compact_all(context_, *this);
    }
    while (which.places.through < place) {
      const std::optional<sorted_entry> next = row_after(which);
      if (!next) break;
      which.tie.assign(tie_of(*next));
      which.places.is_placed = 1;
      co_await visit(which, tie_visit::note);
      which.places.through += which.places.at;
      if (is_overdue()) co_await compact_all(context_, *this);
    }
    if (splits()) co_await visit(which, tie_visit::note);
  }

  std::optional<sorted_entry> row_after(const list_boundary& which) {
    if (!which.is_placed()) return rows_.first(key_);
    // The least subkey that is above all those which start with the tie.
    bound_.assign(which.tie, 0, which.tie.find_last_not_of('\xff') + 1);
    if (bound_.empty()) return std::nullopt;
    bound_.back() = static_cast<char>(static_cast<unsigned char>(bound_.back()) + 1);
    return rows_.at_or_after(key_, bound_);
  }

  /// With a `sign` of -1 these two emit what leaves. With 1 they emit what comes, and record both.
  /// The first is for the changes whose result follows from the boundaries alone.
  step emit_changes(std::int64_t sign) {
    for (change_cursor_.seek(key_); const auto entry = change_cursor_.next();) {
      const ranked_row row = ranked_row::of(*entry);
      const std::string_view tie = tie_of(*entry);
      shown_copies now;
      if (row.count > 0 && is_inside(tie)) {
        if (shows_places_) continue;
        now = first_.is_at(tie)  ? places_.shown(first_.before() + 1, row.count)
              : last_.is_at(tie) ? places_.shown(last_.before() + 1, row.count)
                                 : shown_copies{0, row.count};
      }
      revise(*entry, now, sign);
      while (!emit_unsent(*entry, sign)) co_await context_.room();
      if (is_overdue()) co_await compact_all(context_, *this);
    }
  }

  /// Walks on from the first boundary and from each change, until a row has kept its place.
  step emit_shifts(std::int64_t sign) {
    change_cursor_.seek(key_, first_.tie);
    std::optional<sorted_entry> change = change_cursor_.next();
    for (bool from_first = first_.is_placed();
         from_first || (change && !last_.is_before(tie_of(*change))); from_first = false) {
      start_walk(from_first ? std::string_view{first_.tie} : tie_of(*change));
      bool may_stop = from_first;
      for (std::int64_t previous = 0;;) {
        const std::optional<sorted_entry> entry = cursor_.next();
        if (!entry || last_.is_before(tie_of(*entry))) co_return;
        const ranked_row row = ranked_row::of(*entry);
        const std::string_view tie = tie_of(*entry);
        for (; change && tie_of(*change) < tie; change = change_cursor_.next()) may_stop = true;
        const std::int64_t place = places_.next(tie, row.count);
        const shown_copies now = places_.shown(place, row.count);
        if (std::exchange(previous, place) != place && may_stop && now == row.shown &&
            first_.is_before(tie) && !(change && tie_of(*change) == tie))
          break;
        revise(*entry, now, sign);
        while (!emit_unsent(*entry, sign)) co_await context_.room();
        if (is_overdue()) co_await compact_all(context_, *this);
      }
    }
  }

  /// Starts with the rows just before `tie`, whose stored place is still right.
  void start_walk(std::string_view tie) {
    const std::optional<sorted_entry> previous = rows_.before(key_, tie);
    if (previous && first_.is_before(tie_of(*previous))) {
      places_.start(ranked_row::of(*previous).shown.first - 1);
      cursor_.seek(key_, tie_of(*previous));
    } else {
      places_.start(first_.before());
      cursor_.seek(key_, first_.tie);
    }
  }

  /// Leaves the copies to emit in `unsent_`.
  void revise(const sorted_entry& entry, shown_copies now, std::int64_t sign) {
    ranked_row row = ranked_row::of(entry);
    unsent_ = sign < 0 ? places_.without(row.shown, now) : places_.without(now, row.shown);
    if (sign > 0 && changed_.revises() && row.count != 0 && std::exchange(row.shown, now) != now)
      rows_.put(key_, entry.subkey, row.bytes());
  }

  /// Returns false if it needs room first.
  bool emit_unsent(const sorted_entry& entry, std::int64_t sign) {
    const row_view row{entry.subkey.substr(ranked_row::of(entry).order_size)};
    for (shown_copies& left : unsent_) {
      while (left.count > 0) {
        if (context_.full()) return false;
        places_.emit(row, left, sign, instant_, changed_, context_.out());
      }
    }
    return true;
  }

  operator_context& context_;
  changed_groups& changed_;
  bool retracts_;
  bool shows_places_;
  row_ranking ranking_;
  row_order order_;
  place_counter places_;

  keyed_store partitions_;
  sorted_store rows_;
  sorted_store changes_;
  sorted_store::cursor cursor_;
  sorted_store::cursor change_cursor_;

  /// Of the partition at hand.
  state_key key_{0, {}};
  list_boundary first_;
  list_boundary last_;
  timestamp instant_;
  std::array<shown_copies, 2> unsent_;

  byte_buffer subkey_;
  std::string bound_;
};

} // namespace

std::unique_ptr<group_logic> make_ranked_tree(operator_context& context, changed_groups& changed,
                                              const group_layout& layout, const top_list& list) {
  return std::make_unique<ranked_tree>(context, changed, layout, list);
}

} // namespace weir
