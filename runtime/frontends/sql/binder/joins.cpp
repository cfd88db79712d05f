#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

bool has_lateral(const from_item& item) {
  return (item.lateral && !takes_table(item)) || std::ranges::any_of(item.sides, has_lateral);
}

void add_siblings(scope& left, const surroundings& around) {
  left.has_siblings = around.siblings != nullptr;
  if (left.has_siblings) left.parent = around.siblings;
}

name_space shifted_by(name_space names, std::size_t offset) {
  names.adjust([&](scope_column& each) { each.index += offset; });
  return names;
}

expression value_of(const scope_column& named) { return column_ref(named.index, named.type); }

} // namespace

scope binder::bind_from(const std::vector<from_item>& items, const surroundings& around) {
  if (items.empty())
    return {
        .parent = around.outer, .level = around.level, .rows = single_row(), .is_ordered = true};
  scope all = bind_from_item(items.front(), around);
  for (const from_item& next : std::span{items}.subspan(1)) {
    const from_item comma{.what = from_item::kind::join, .at = next.at};
    all = source_->blame(next.at, [&] { return bind_join(std::move(all), next, comma, around); });
  }
  return all;
}

name_space binder::both_sides(name_space left, name_space right, position at) const {
  for (scope_table& each : right.tables) {
    if (std::ranges::count(left.tables, each.name, &scope_table::name) > 0) {
      fail(at,
           fmt::format("table name \"{}\" specified more than once; give one an alias", each.name));
    }
    left.tables.push_back(std::move(each));
  }
  left.columns.insert(left.columns.end(), right.columns.begin(), right.columns.end());
  return left;
}

scope binder::bind_join(scope left, const from_item& right, const from_item& join,
                        const surroundings& around) {
  surroundings beside = around;
  if (has_lateral(right)) {
    add_siblings(left, around);
    left.is_forbidden = join.how == join_kind::right || join.how == join_kind::full;
    beside.siblings = &left;
    if (!left.is_forbidden) ++beside.level;
  }
  scope other;
  const std::size_t reach = reach_of([&] { other = bind_from_item(right, beside); });
  const inner_side side{other.rows, beside.level > around.level && reach <= around.level};

  const name_space right_names = shifted_by(std::move(other.names), left.rows.width());
  scope joined{.parent = around.outer,
               .level = around.level,
               .names = both_sides(left.names, right_names, join.at),
               .clause = "JOIN conditions"};
  if (beside.level > around.level && other.is_ordered) {
    joined.order = left.order;
    for (sort_column by : other.order) {
      by.index += left.rows.width();
      joined.order.push_back(by);
    }
    joined.is_ordered = left.is_ordered;
  }
  const auto pairs = using_pairs(join, left.names, right_names);
  std::vector<expression> conditions;
  conditions.reserve(pairs.size());
  for (const auto& [ours, theirs] : pairs) {
    conditions.push_back(apply("=", {value_of(ours), value_of(theirs)}));
  }
  const bool filters_after = join.condition && has_subquery(*join.condition);
  if (join.condition && !filters_after) {
    logical::split_conjuncts(bind_condition(*join.condition, joined, "JOIN/ON"), conditions);
  }
  joined.rows = attach(left.rows, side, join.how, std::move(conditions));
  if (filters_after) keep_where(*join.condition, joined, "JOIN conditions");
  if (!pairs.empty()) merge_columns(join, pairs, joined);
  joined.clause = "FROM";
  return joined;
}

std::vector<std::pair<scope_column, scope_column>>
binder::using_pairs(const from_item& join, const name_space& left, const name_space& right) const {
  std::vector<std::string> names = join.using_columns;
  for (const scope_column& each : left.columns) {
    if (join.natural && std::ranges::any_of(right.columns, [&](const scope_column& other) {
          return is_called(other.name, each.name) || is_called(each.name, other.name);
        })) {
      names.push_back(each.name);
    }
  }
  std::vector<std::pair<scope_column, scope_column>> pairs;
  pairs.reserve(names.size());
  for (const std::string& name : names) {
    const auto find_in = [&](const name_space& side, const char* which) {
      const scope_column* found = find_among(side.columns, {term::kind::column, join.at, name});
      if (found == nullptr) {
        fail(join.at, fmt::format("column \"{}\" specified in USING clause does not exist in {} "
                                  "table",
                                  name, which));
      }
      return *found;
    };
    pairs.emplace_back(find_in(left, "left"), find_in(right, "right"));
    if (std::ranges::count(names, name) > 1) {
      fail(join.at, fmt::format("column name \"{}\" appears more than once in USING clause", name));
    }
  }
  return pairs;
}

/// The columns of `USING` appear once, and first.
void binder::merge_columns(const from_item& join,
                           const std::vector<std::pair<scope_column, scope_column>>& pairs,
                           scope& joined) {
  std::vector<expression> values;
  values.reserve(pairs.size());
  for (const auto& [ours, theirs] : pairs) {
    const data_type type = common_type(std::vector{ours.type, theirs.type}, "JOIN/USING");
    const expression left = convert(value_of(ours), type);
    const expression right = convert(value_of(theirs), type);
    const bool takes_right =
        join.how == join_kind::right ||
        (join.how == join_kind::inner && !left.is_column() && right.is_column());
    values.push_back(join.how == join_kind::full ? apply("coalesce", {left, right})
                     : takes_right               ? right
                                                 : left);
  }
  const key_columns places = materialize(std::move(values), joined);

  std::vector<scope_column> merged;
  merged.reserve(pairs.size());
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    merged.push_back(
        {pairs[index].first.name, places[index], joined.rows->columns[places[index]].type});
    std::erase_if(joined.names.columns, [&](const scope_column& each) {
      return each.index == pairs[index].first.index || each.index == pairs[index].second.index;
    });
  }
  joined.names.columns.insert(joined.names.columns.begin(), merged.begin(), merged.end());
  if (!join.using_alias.empty()) {
    name_space alias;
    alias.tables.push_back({join.using_alias, std::move(merged)});
    joined.names = both_sides(std::move(joined.names), std::move(alias), join.at);
  }
}

/// Joins each row of side `kept` with those of the other that the condition lets through for it.
/// The result has that side's columns first.
scope binder::probe_join(const from_item& join, std::size_t kept, join_kind how,
                         const surroundings& around) {
  scope outer = bind_from_item(join.sides[kept], around);
  surroundings beside{around.outer, around.level + 1, around.siblings};
  if (join.how == join_kind::left) {
    add_siblings(outer, around);
    beside.siblings = &outer;
  }
  scope inner = bind_from_item(join.sides[1 - kept], beside);
  const auto in_order = [&](name_space own, name_space other) {
    if (kept == 1) std::swap(own, other);
    return both_sides(std::move(own), std::move(other), join.at);
  };
  scope joined{.parent = around.outer,
               .level = around.level,
               .names = in_order(outer.names, shifted_by(inner.names, outer.rows.width()))};

  const std::size_t width = inner.rows.width();
  outer.names.adjust([](scope_column& each) { each.is_outer = true; });
  inner.names = in_order(outer.names, inner.names);
  keep_where(*join.condition, inner, "JOIN conditions");
  joined.rows = attach(outer.rows, {result_of({inner.rows, width}), true}, how);
  return joined;
}

scope binder::bind_outer_join_on_subquery(const from_item& join, const surroundings& around) {
  scope joined = probe_join(join, join.how == join_kind::right ? 1 : 0, join_kind::left, around);
  if (join.how != join_kind::full) return joined;

  const relation unmatched = probe_join(join, 1, join_kind::anti, around).rows;
  std::vector<expression> padded = first_columns(joined.rows, joined.rows.width());
  const std::size_t left_width = padded.size() - unmatched.width();
  for (expression& each : padded) {
    each = each.index < left_width ? constant(each.type)
                                   : column_of(unmatched, each.index - left_width);
  }
  joined.rows = add(logical::union_all{}, {joined.rows, project(unmatched, std::move(padded))});
  return joined;
}

} // namespace weir::sql
