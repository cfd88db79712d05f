// Columns that no result needs are neither computed nor stored.
//
//   project(l.a, join(l.k = r.k, l, r))  =>  project(a, join(project(a, k, l), project(k, r)))

#include <weir/runtime/rewrites/passes.hpp>

#include <map>

namespace weir::logical {
namespace {

using column_flags = std::vector<bool>;

/// Some of a relation's columns.
struct pruned {
  relation rows;
  /// For each of its columns, the place that it had.
  key_columns kept;

  [[nodiscard]] std::size_t operator()(std::size_t old) const {
    return static_cast<std::size_t>(std::ranges::find(kept, old) - kept.begin());
  }
};

key_columns places_in(const column_flags& flags) {
  key_columns places;
  for (std::size_t index = 0; index < flags.size(); ++index) {
    if (flags[index]) places.push_back(index);
  }
  return places;
}

/// Drops the items, whose results start at column `begin`, that are not needed.
template <class Item>
key_columns keep_needed(std::vector<Item>& items, const column_flags& needed, std::size_t begin) {
  key_columns kept;
  std::vector<Item> rest;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (!needed[begin + index]) continue;
    kept.push_back(begin + index);
    rest.push_back(std::move(items[index]));
  }
  items = std::move(rest);
  return kept;
}

/// The places at which an operation names input columns outside expressions.
class named_columns {
public:
  explicit named_columns(operation& op) {
    if (auto* own = std::get_if<aggregate>(&op)) {
      add(own->key);
      for (aggregate_call& each : own->calls) add(each);
    } else if (auto* best = std::get_if<top_n>(&op)) {
      add(best->partition);
      add(best->order);
    } else if (auto* ranked = std::get_if<over>(&op)) {
      add(ranked->partition);
      add(ranked->order);
      for (over_call& each : ranked->calls) add(each.call);
    } else if (auto* windows = std::get_if<assign_windows>(&op)) {
      add(windows->key);
      all.push_back(&windows->time);
    }
  }

  std::vector<std::size_t*> all;

private:
  void add(key_columns& key) {
    for (std::size_t& each : key) all.push_back(&each);
  }

  void add(std::vector<sort_column>& order) {
    for (sort_column& each : order) all.push_back(&each.index);
  }

  void add(aggregate_call& call) {
    add(call.arguments);
    add(call.order);
    if (call.filter) all.push_back(&*call.filter);
  }
};

class column_pruner {
public:
  explicit column_pruner(const relation& query) : shared_{shared_in(query)} {}

  /// Just the needed columns, in their order.
  pruned exactly(const relation& rows, const column_flags& needed) {
    const pruned more = at_least(rows, needed);
    key_columns places = places_in(needed);
    std::ranges::transform(places, places.begin(), std::cref(more));
    return {picked(more.rows, places), places_in(needed)};
  }

private:
  pruned at_least(const relation& rows, const column_flags& needed) {
    if (!is_rewritable(rows) || rows.from->inputs.empty())
      return {rows, column_range(0, rows.width())};
    if (!shared_.contains(rows)) return enter(rows, needed);
    if (!done_.contains(rows)) done_.emplace(rows, enter(rows, column_flags(rows.width(), true)));
    return done_.at(rows);
  }

  pruned enter(const relation& rows, const column_flags& needed) {
    if (rows.as<union_all>() != nullptr) {
      std::vector<relation> inputs = rows.from->inputs;
      for (relation& each : inputs) each = exactly(each, needed).rows;
      return {with_inputs(rows, std::move(inputs)), places_in(needed)};
    }

    // A result starts with `passed` columns of the inputs, and goes on with those that it makes.
    operation op = rows.from->op;
    const std::size_t first_width = rows.input().width();
    const auto* joining = rows.as<join>();
    const std::size_t input_width = first_width + (joining != nullptr ? rows.input(1).width() : 0);
    std::size_t passed =
        joining != nullptr && !yields_right(joining->how) ? first_width : input_width;
    key_columns made;
    if (auto* own = std::get_if<project>(&op)) {
      passed = 0;
      keep_needed(own->names, needed, 0);
      made = keep_needed(own->results, needed, 0);
    } else if (auto* groups = std::get_if<aggregate>(&op)) {
      passed = 0;
      made = concatenated(column_range(0, groups->key.size()),
                          keep_needed(groups->calls, needed, groups->key.size()));
    } else if (auto* ranked = std::get_if<over>(&op)) {
      made = keep_needed(ranked->calls, needed, passed);
      if (made.empty())
        return at_least(rows.input(),
                        {needed.begin(), needed.begin() + static_cast<std::ptrdiff_t>(passed)});
    } else if (auto* best = std::get_if<top_n>(&op);
               best != nullptr && best->place_column && !needed.back()) {
      best->place_column.reset();
    } else {
      made = column_range(passed, rows.width());
    }

    column_flags used{needed.begin(), needed.begin() + static_cast<std::ptrdiff_t>(passed)};
    used.resize(input_width);
    const named_columns named{op};
    for (const expression* each : formulas_of(op)) mark_columns(*each, used);
    for (const std::size_t* each : named.all) used[*each] = true;

    // Only what stores or multiplies rows is worth a projection of its own.
    const bool narrows = rows.as<project>() == nullptr && rows.as<filter>() == nullptr;
    std::vector<relation> inputs;
    pruned all;
    std::size_t begin = 0;
    for (const relation& each : rows.from->inputs) {
      const auto first = used.begin() + static_cast<std::ptrdiff_t>(begin);
      const column_flags own{first, first + static_cast<std::ptrdiff_t>(each.width())};
      const pruned input = narrows ? exactly(each, own) : at_least(each, own);
      inputs.push_back(input.rows);
      for (const std::size_t place : input.kept) all.kept.push_back(begin + place);
      begin += each.width();
    }
    for (expression* each : formulas_of(op)) *each = renumber(*each, std::cref(all));
    for (std::size_t* each : named.all) *each = all(*each);
    std::erase_if(all.kept, [&](std::size_t place) { return place >= passed; });
    return {make(std::move(op), std::move(inputs)), concatenated(all.kept, made)};
  }

  std::set<relation> shared_;
  std::map<relation, pruned> done_;
};

} // namespace

relation prune_columns(const relation& query) {
  return column_pruner{query}.exactly(query, column_flags(query.width(), true)).rows;
}

} // namespace weir::logical
