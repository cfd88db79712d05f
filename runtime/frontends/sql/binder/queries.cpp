#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

namespace weir::sql {
namespace {

std::vector<std::string> names_in(const logical::relation& rows, std::size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (std::size_t index = 0; index < count; ++index) names.push_back(rows->columns[index].name);
  return names;
}

} // namespace

bound_query binder::bind_query(const query& written, surroundings around) {
  return source_->blame(written.at, [&] {
    // Each sees the ones before it.
    std::deque<scope> common;
    std::set<std::string> taken;
    for (const common_table& each : written.with) {
      if (!taken.insert(each.alias.name).second) {
        fail(each.at,
             fmt::format("WITH query name \"{}\" specified more than once", each.alias.name));
      }
      named_query named{.written = &each};
      named.reach = reach_of([&] { named.bound = bind_common_table(each, around); });
      common.push_back({.parent = around.outer, .level = around.level, .with = std::move(named)});
      around.outer = &common.back();
    }

    bound_query bound;
    if (const auto* select = std::get_if<select_body>(&written.body)) {
      bound = bind_select(written, *select, around);
    } else {
      const auto* values = std::get_if<values_body>(&written.body);
      bound = values != nullptr ? bind_values(*values, around)
                                : bind_set_operation(std::get<set_operation>(written.body), around);
      order_by_outputs(written, bound, around);
    }
    apply_limit(written, bound, around);
    if (std::ranges::any_of(bound.rows->keys, &key_columns::empty)) {
      bound.rows = result_of(bound);
      bound.order.clear();
    }
    return bound;
  });
}

bound_query binder::bind_common_table(const common_table& written, const surroundings& around) {
  return renamed(bind_query(*written.definition, around), written.alias.columns, written.at);
}

bound_query binder::renamed(bound_query bound, const std::vector<std::string>& names, position at) {
  if (names.size() > bound.width) {
    fail(at, fmt::format("the query has {} columns available but {} columns specified", bound.width,
                         names.size()));
  }
  bound.rows = project(bound.rows, logical::columns_of(bound.rows), names);
  return bound;
}

bound_query binder::bind_values(const values_body& values, const surroundings& around) {
  const std::size_t width = values.rows.front().size();
  scope in{.parent = around.outer, .level = around.level, .rows = single_row(), .clause = "VALUES"};
  std::vector<std::vector<expression>> rows;
  rows.reserve(values.rows.size());
  for (const std::vector<term>& row : values.rows) {
    if (row.size() != width) fail(row.front().at, "VALUES lists must all be the same length");
    rows.push_back(bind_all(row, in));
  }

  logical::values constants;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < width; ++index) {
    std::vector<data_type> types;
    types.reserve(rows.size());
    for (const std::vector<expression>& row : rows) types.push_back(row[index].type);
    const data_type type = common_type(types, "VALUES");
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row][index] = source_->blame(values.rows[row][index].at,
                                        [&] { return convert(rows[row][index], type); });
    }
    names.push_back(fmt::format("column{}", index + 1));
    constants.columns.push_back({names.back(), type});
  }

  names.emplace_back("place");
  constants.columns.push_back({names.back(), column_type::integer});
  std::vector<relation> branches;
  for (std::vector<expression>& row : rows) {
    row.push_back(integer_constant(&row - rows.data()));
    if (!std::ranges::all_of(row, &expression::is_constant)) {
      branches.push_back(project(in.rows, std::move(row), names));
      continue;
    }
    std::string& encoded = constants.rows.emplace_back();
    for (const expression& each : row) encoded += each.text;
  }
  if (!constants.rows.empty()) branches.push_back(add(std::move(constants), {}));
  return {branches.size() == 1 ? branches.front() : add(logical::union_all{}, branches),
          width,
          {{width}}};
}

bound_query binder::bind_set_operation(const set_operation& operation, const surroundings& around) {
  constexpr std::array constructs{"UNION", "INTERSECT", "EXCEPT"};
  const char* construct = constructs.at(static_cast<std::size_t>(operation.what));
  const std::array bound{bind_query(*operation.left, around), bind_query(*operation.right, around)};
  const std::size_t width = bound[0].width;
  if (bound[1].width != width) {
    fail(operation.right->at,
         fmt::format("each {} query must have the same number of columns", construct));
  }

  std::array<std::vector<expression>, 2> results;
  for (std::size_t side = 0; side < 2; ++side) {
    results[side] = first_columns(bound[side].rows, width);
    for (const auto& [index, literal] : bound[side].literals) results[side][index] = literal;
  }
  source_->blame(operation.right->at, [&] {
    for (std::size_t index = 0; index < width; ++index) {
      const data_type type =
          common_type(std::array{results[0][index].type, results[1][index].type}, construct);
      for (std::vector<expression>& side : results) side[index] = convert(side[index], type);
    }
  });
  const std::vector<std::string> names = names_in(bound[0].rows, width);
  std::vector<relation> sides{project(bound[0].rows, results[0], names),
                              project(bound[1].rows, results[1], names)};

  if (width == 0 && !(operation.what == set_operation::kind::unite && operation.all)) {
    fail(operation.right->at, fmt::format("{} of no columns is not supported", construct));
  }
  if (operation.what != set_operation::kind::unite) {
    return {intersect_or_except(operation, sides), width};
  }
  // A chain of unions is one step.
  if (const relation left = sides.front();
      left.as<logical::union_all>() != nullptr && left.from->name.empty()) {
    sides.erase(sides.begin());
    sides.insert(sides.begin(), left.from->inputs.begin(), left.from->inputs.end());
  }
  const relation all = add(logical::union_all{}, std::move(sides));
  return {operation.all ? all : add(logical::aggregate{logical::column_range(0, width)}, {all}),
          width};
}

/// Counts how often each side has each row, and gives it as often as those two counts call for.
logical::relation binder::intersect_or_except(const set_operation& operation,
                                              const std::vector<relation>& sides) {
  const std::size_t width = sides.front().width();
  std::vector<std::string> names = names_in(sides.front(), width);
  names.insert(names.end(), {"is left", "is right"});
  std::vector<relation> tagged;
  logical::aggregate counts{logical::column_range(0, width)};
  for (std::size_t side = 0; side < 2; ++side) {
    std::vector<expression> results = first_columns(sides[side], width);
    results.insert(results.end(), {boolean_constant(side == 0), boolean_constant(side == 1)});
    tagged.push_back(project(sides[side], std::move(results), names));
    counts.calls.push_back({.function = "count",
                            .filter = width + side,
                            .result = {side == 0 ? "left" : "right", column_type::integer}});
  }
  relation rows = add(std::move(counts), {add(logical::union_all{}, std::move(tagged))});

  const expression left = column_of(rows, width);
  const expression right = column_of(rows, width + 1);
  const bool intersects = operation.what == set_operation::kind::intersect;
  const expression zero = integer_constant(0);
  if (operation.all) {
    logical::unnest copies;
    copies.sets.push_back(
        call_set_function("generate_series",
                          {integer_constant(1), apply(intersects ? "least" : "-", {left, right})}));
    rows = add(std::move(copies), {rows});
  } else {
    rows = add(
        logical::filter{{apply(">", {left, zero}), apply(intersects ? ">" : "=", {right, zero})}},
        {rows});
  }
  return result_of({rows, width});
}

void binder::order_by_outputs(const query& written, bound_query& bound,
                              const surroundings& around) {
  if (written.order.empty()) return;
  bound.order.clear();
  scope outputs = scope_of(bound, "*VALUES*", around);
  outputs.clause = "ORDER BY";
  select_body everything{.from = std::vector<from_item>(1)};
  everything.targets.push_back({{term::kind::star, written.at}});
  const std::vector<target> targets = expand_targets(everything, outputs);
  for (const sort_term& each : written.order) {
    auto place = find_target(each.value, targets, outputs, "ORDER BY");
    if (!place) {
      const expression value = bind(each.value, outputs);
      if (std::holds_alternative<set_operation>(written.body)) {
        fail(each.value.at, "after UNION, INTERSECT or EXCEPT, ORDER BY takes only the names and "
                            "numbers of result columns");
      }
      place = materialize({value}, outputs).front();
    }
    bound.order.push_back({place.value(), each.descending, each.nulls_first});
  }
  bound.rows = outputs.rows;
}

void binder::apply_limit(const query& written, bound_query& bound, const surroundings& around) {
  const scope here{.level = around.level};
  const auto count_of = [&](const box<term>& count,
                            const std::string& clause) -> std::optional<std::uint64_t> {
    if (!count) return std::nullopt;
    const expression value = bind_constant(*count, column_type::integer, here, clause);
    if (value.value().is_null()) return std::nullopt;
    if (value.value().integer() < 0) fail(count->at, clause + " must not be negative");
    return value.value().integer();
  };
  logical::top_n top{.order = bound.order,
                     .limit = count_of(written.limit, "LIMIT"),
                     .offset = count_of(written.offset, "OFFSET").value_or(0)};
  if (written.with_ties && top.limit.value_or(0) > 0) {
    // Ties extend the end, but the offset still counts single rows.
    bound.rows = add(logical::top_n{.order = bound.order,
                                    .limit = top.offset + top.limit.value_or(0),
                                    .places = logical::top_n::ranking::rank},
                     {bound.rows});
    top.limit.reset();
  }
  if (top.limit || top.offset > 0) bound.rows = add(std::move(top), {bound.rows});
}

} // namespace weir::sql
