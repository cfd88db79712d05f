#include <weir/runtime/connectors/postgres/table_writer.hpp>

#include <algorithm>
#include <map>

namespace weir {
namespace {

/// About what one statement is sent. The server takes at most 1 GiB.
constexpr std::size_t statement_bytes = std::size_t{64} << 20;

/// A search ends once it has found so many rows, and four for each that earlier ones have found.
constexpr std::size_t first_search_rows = 256;

void for_each_selected(const sink_transaction& transaction, const row_selection& wanted,
                       const std::function<void(const record&, std::uint64_t place)>& visit) {
  std::uint64_t number = transaction.first_row;
  std::uint64_t place = 0;
  transaction.for_each_batch([&](std::span<const record> rows) {
    for (const record& each : rows) {
      while (std::ranges::binary_search(transaction.skipped, number)) ++number;
      if (wanted(number++)) visit(each, place);
      ++place;
    }
  });
}

/// What a transaction does to the table, oldest first.
class change_list {
public:
  change_list(const table_shape& shape, const change_layout& layout,
              const sink_transaction& transaction, const row_selection& wanted) {
    if (!layout.key.empty()) {
      list_by_key(layout, transaction);
      return;
    }
    batch_builder rows;
    for_each_selected(transaction, wanted, [&](const record& each, std::uint64_t place) {
      rows.add(each);
      all_.push_back({.place = place});
    });
    rows_ = rows.take();
    for (std::size_t index = 0; index < all_.size(); ++index)
      all_[index].row = rows_.records[index].row();
    if (shape.sign) cancel_opposites(*shape.sign);
  }

  [[nodiscard]] table_changes all() const { return all_; }

private:
  void list_by_key(const change_layout& layout, const sink_transaction& transaction) {
    std::vector<net_changes::change> net = by_key_.emplace(layout, transaction).all();
    std::ranges::sort(net, {}, [](const net_changes::change& each) {
      return std::tuple{each.run, each.time, each.rank, each.place};
    });
    all_.reserve(net.size());
    for (const net_changes::change& each : net)
      all_.push_back({each.row, each.deletes, each.place});
  }

  void cancel_opposites(std::size_t sign) {
    std::map<std::string, std::vector<table_change>> open;
    byte_buffer content;
    for (table_change& each : all_) {
      content.clear();
      cell_reader cells = each.row.cells();
      for (std::size_t index = 0; !cells.done(); ++index) {
        const cell value = cells.next();
        if (index == sign) each.deletes = value.bytes == "-";
        if (index != sign) row_writer{content}.add(value);
      }
      std::vector<table_change>& alike = open[std::string{content.view()}];
      if (!alike.empty() && alike.back().deletes != each.deletes) {
        alike.pop_back();
      } else {
        alike.push_back(each);
      }
    }
    all_.clear();
    for (const auto& entry : open) std::ranges::copy(entry.second, std::back_inserter(all_));
    std::stable_partition(all_.begin(), all_.end(), std::mem_fn(&table_change::deletes));
  }

  std::optional<net_changes> by_key_;
  batch rows_;
  std::vector<table_change> all_;
};

void apply_in_pieces(target_table& table, table_changes changes) {
  while (!changes.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < changes.size() && bytes < statement_bytes; ++count)
      bytes += changes[count].row.bytes().size();
    table.apply(changes.first(count));
    changes = changes.subspan(count);
  }
}

/// Tries changes under savepoints, and halves them until the rejected ones stand alone.
class rejection_search {
public:
  rejection_search(postgres_connection& database, target_table& table, std::size_t most_rows)
      : database_{database}, table_{table}, most_rows_{most_rows} {}

  /// Does `work` wholly, deferred constraints included, or else not at all.
  bool attempt(const std::function<void()>& work) {
    database_.run("SAVEPOINT attempt; SET CONSTRAINTS ALL DEFERRED");
    try {
      work();
      database_.run("SET CONSTRAINTS ALL IMMEDIATE; RELEASE attempt");
      return true;
    } catch (const error& cause) {
      if (cause.code() != errc::bad_input) throw;
      reason_ = cause.what();
      // A foreign key, a unique index and an exclusion constraint.
      const std::string& state = database_.last_state();
      depends_on_others_ = state == "23503" || state == "23505" || state == "23P01";
    }
    database_.run("ROLLBACK TO attempt; RELEASE attempt");
    return false;
  }

  /// The same for a way that the user need not have the rights for.
  bool attempt_if_allowed(const std::function<void()>& work) {
    try {
      return attempt(work);
    } catch (const error&) {
      if (database_.last_state() != "42501") throw;
    }
    database_.run("ROLLBACK TO attempt; RELEASE attempt");
    return false;
  }

  /// Applies all the changes that the table takes, if it finds no others.
  std::vector<rejection> find(table_changes changes) {
    std::vector<table_change> left{changes.begin(), changes.end()};
    while (true) {
      sure_.clear();
      unsure_.clear();
      again_.clear();
      halve(left);
      // The unsure ones may have failed only for the lack of the others.
      if (!sure_.empty()) return sure_;
      if (again_.empty() || again_.size() == left.size()) return unsure_;
      // They may have come before the rows that they depend on.
      left.assign(again_.rbegin(), again_.rend());
    }
  }

private:
  void halve(table_changes changes) {
    if (sure_.size() >= most_rows_ || attempt([&] { apply_in_pieces(table_, changes); })) return;
    if (changes.size() > 1) {
      halve(changes.first(changes.size() / 2));
      return halve(changes.subspan(changes.size() / 2));
    }
    (depends_on_others_ ? unsure_ : sure_).push_back({changes[0].place, reason_});
    if (depends_on_others_) again_.push_back(changes[0]);
  }

  postgres_connection& database_;
  target_table& table_;
  std::size_t most_rows_;

  /// Of the last attempt that failed.
  std::string reason_;
  bool depends_on_others_ = false;

  std::vector<rejection> sure_;
  std::vector<rejection> unsure_;
  std::vector<table_change> again_;
};

} // namespace

void write_at_once(target_table& table, const table_shape& shape, const change_layout& layout,
                   const sink_transaction& transaction, const row_selection& wanted) {
  if (!table.only_appends())
    return apply_in_pieces(table, change_list{shape, layout, transaction, wanted}.all());
  table.append([&](const auto& add) {
    for_each_selected(transaction, wanted,
                      [&](const record& each, std::uint64_t /*place*/) { add(each.row()); });
  });
}

void write_with_care(postgres_connection& database, target_table& table, const table_shape& shape,
                     const change_layout& layout, const sink_transaction& transaction,
                     const row_selection& wanted) {
  const change_list list{shape, layout, transaction, wanted};
  std::vector<table_change> changes{list.all().begin(), list.all().end()};
  rejection_search search{database, table, first_search_rows + 4 * transaction.skipped.size()};
  const auto apply_after = [&](void (target_table::*make_way)(table_changes)) {
    return search.attempt_if_allowed([&] {
      std::vector<table_change> deletions = changes;
      std::erase_if(deletions, [](const table_change& each) { return !each.deletes; });
      table.apply(deletions);
      (table.*make_way)(changes);
      table.apply(changes);
    });
  };
  if (table.may_null_contested() && apply_after(&target_table::null_contested)) return;
  if (table.may_reinsert_contested() && apply_after(&target_table::reinsert_contested)) return;

  std::vector<rejection> rejected;
  if (table.has_contested()) {
    // Rows that only hand a value over are not to blame for another row's fault.
    database.run("SAVEPOINT search");
    const auto make_way = [&](void (target_table::*how)(table_changes)) {
      return search.attempt_if_allowed([&] { (table.*how)(changes); });
    };
    if ((table.may_reinsert_contested() && make_way(&target_table::delete_contested)) ||
        (table.may_null_contested() && make_way(&target_table::null_contested))) {
      rejected = search.find(changes);
    }
    database.run("ROLLBACK TO search");
  }
  if (rejected.empty()) rejected = search.find(changes);
  if (!rejected.empty()) throw rows_rejected{std::move(rejected)};
}

} // namespace weir
