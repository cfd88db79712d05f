#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

/// Job files and C++ have two types that SQL lacks.
data_type in_sql(const data_type& type) {
  if (type.is(column_type::any)) return column_type::text;
  return type.is(column_type::time) ? data_type{column_type::timestamptz} : type;
}

table as_table(const bound_query& bound) {
  return {.rows = bound.rows, .width = bound.width, .order = bound.order};
}

void show_only(scope& bound, std::vector<scope_column> columns) {
  bound.names.tables.front().columns = columns;
  bound.names.columns = std::move(columns);
}

} // namespace

identifier table_named_by(const term& argument) {
  const bool is_bare = argument.qualifier.empty() || argument.qualifier == "public";
  return {is_bare ? argument.text : fmt::format("{}.{}", argument.qualifier, argument.text),
          argument.at};
}

bool takes_table(const from_item& item) {
  if (item.what != from_item::kind::functions || item.functions.size() != 1) return false;
  const term& function = item.functions.front();
  return function.what == term::kind::function &&
         (function.text == "tumble" || function.text == "hop" || function.text == "session" ||
          function.text == "versions");
}

scope binder::bind_from_item(const from_item& item, const surroundings& around) {
  return source_->blame(item.at, [&] {
    scope bound;
    if (item.what == from_item::kind::table) {
      bound = bind_table({item.name, item.at}, around);
    } else if (item.what == from_item::kind::subquery) {
      scope* seen = item.lateral && around.siblings != nullptr ? around.siblings : around.outer;
      bound = scope_of(bind_query(*item.subquery, {seen, around.level}), {}, around);
    } else if (takes_table(item)) {
      if (item.ordinality) fail(item.at, "WITH ORDINALITY is not supported for this function");
      bound = bind_windows_table(item.functions.front(), around);
    } else if (item.what == from_item::kind::functions) {
      bound = bind_function_table(item, around);
    } else if (item.how != join_kind::inner && item.condition && has_subquery(*item.condition)) {
      bound = bind_outer_join_on_subquery(item, around);
    } else {
      bound = bind_join(bind_from_item(item.sides[0], around), item.sides[1], item, around);
    }
    apply_alias(item, bound);
    return bound;
  });
}

scope binder::scope_of(const bound_query& query, const std::string& name,
                       const surroundings& around) const {
  scope bound{.parent = around.outer,
              .level = around.level,
              .rows = query.rows,
              .order = query.order,
              .is_ordered = !query.order.empty()};
  for (const column& each : std::span{query.rows->columns}.first(query.width)) {
    bound.names.columns.push_back({each.name, bound.names.columns.size(), each.type});
  }
  bound.names.tables.push_back({name, bound.names.columns});
  return bound;
}

void binder::apply_alias(const from_item& item, scope& bound) const {
  const table_alias& alias = item.alias;
  if (alias.name.empty()) return;
  std::vector<scope_column> columns = bound.names.columns;
  if (alias.columns.size() > columns.size()) {
    fail(item.at, fmt::format("table \"{}\" has {} columns available but {} columns specified",
                              alias.name, columns.size(), alias.columns.size()));
  }
  for (std::size_t index = 0; index < alias.columns.size(); ++index) {
    columns[index].name = alias.columns[index];
  }
  if (item.what == from_item::kind::join) bound.names.tables.assign(1, {});
  bound.names.tables.front().name = alias.name;
  show_only(bound, std::move(columns));
}

table binder::find_relation(const identifier& name, const surroundings& around) {
  std::vector<std::string> known;
  for (const scope* owner = around.outer; owner != nullptr; owner = owner->parent) {
    if (!owner->with) continue;
    const named_query& named = owner->with.value();
    known.push_back(named.written->alias.name);
    if (known.back() != name.name) continue;
    // Its outer columns count dependent joins, so at another level it is another plan.
    if (named.reach < owner->level && around.level != owner->level) {
      return as_table(bind_common_table(*named.written, {owner->parent, around.level}));
    }
    if (named.reach < owner->level) reach_ = std::min(reach_, named.reach);
    return as_table(named.bound);
  }
  if (auto found = source_->blame(name.at, [&] { return catalog_.find(name); })) {
    return std::move(found.value());
  }
  for (std::string& each : catalog_.names()) known.push_back(std::move(each));
  fail(name.at,
       fmt::format("relation \"{}\" does not exist{}", name.name, suggest(name.name, known)));
}

scope binder::bind_table(const identifier& name, const surroundings& around, bool as_versions) {
  table found = find_relation(name, around);
  key_columns shown = logical::column_range(0, std::min(found.width, found.rows.width()));
  if (as_versions) {
    if (found.rows->changes != logical::change_mode::upserts) {
      fail(name.at, "versions() needs a table with a PRIMARY KEY");
    }
    // The new last column takes the place of the table's own mark.
    if (const auto* source = found.rows.as<logical::source>())
      std::erase(shown, source->rows.deleted);
    shown.push_back(found.rows.width());
    found.rows = add(logical::versions{}, {found.rows});
    found.primary_key.clear();
  }
  std::vector<expression> columns;
  std::vector<std::string> names;
  for (const std::size_t index : shown) {
    const column& own = found.rows->columns[index];
    names.push_back(own.name);
    columns.push_back(convert(column_of(found.rows, index), in_sql(own.type), coercion::written));
  }
  if (found.any_case) any_case_names_.insert(names.begin(), names.end());

  for (sort_column& by : found.order) by.index = place_in(columns, column_of(found.rows, by.index));

  scope bound = scope_of(
      {project(found.rows, std::move(columns), std::move(names)), shown.size(), found.order},
      name.name, around);
  bound.names.tables.front().primary_key = found.primary_key;
  return bound;
}

duration binder::bind_duration(const term& written, const scope& around) {
  const expression span = bind_constant(written, column_type::interval, around, "a window");
  if (span.value().is_null()) fail(written.at, "a window's length must not be null");
  const auto part = [&](std::string_view unit, std::int64_t factor) {
    const expression count =
        apply("extract", {constant(column_type::unknown, {cell_kind::text, unit}), span});
    const expression whole = convert(apply("*", {count, integer_constant(factor)}),
                                     column_type::integer, coercion::written);
    return whole.is_constant() ? whole.value().integer() : 0;
  };
  if (part("year", 1) != 0 || part("month", 1) != 0) {
    fail(written.at,
         "months differ in length; for a calendar's, group by date_trunc('month', ...)");
  }
  const duration length{part("epoch", 1'000'000'000)};
  if (length <= duration::zero()) {
    fail(written.at, "a window's length must be above zero, and below 292 years");
  }
  return length;
}

scope binder::bind_windows_table(const term& function, const surroundings& around) {
  const std::string& name = function.text;
  const std::vector<term>& arguments = function.arguments;
  const std::size_t count = arguments.size();
  const bool fits = name == "versions" ? count == 1
                    : name == "tumble" ? count == 3
                    : name == "hop"    ? count == 4
                                       : count >= 3;
  if (!fits || *function.clauses != call_clauses{} ||
      (arguments[0].what != term::kind::column &&
       (name == "versions" || arguments[0].what != term::kind::scalar_query))) {
    fail(function.at, fmt::format("write {}(table{})", name,
                                  name == "versions" ? ""
                                  : name == "tumble" ? ", time, size"
                                  : name == "hop"    ? ", time, slide, size"
                                                     : ", time, gap, key..."));
  }
  scope bound =
      arguments[0].subquery
          ? scope_of(bind_query(*arguments[0].subquery, {around.outer, around.level}), name, around)
          : bind_table(table_named_by(arguments[0]), around, name == "versions");
  if (name == "versions") return bound;

  std::vector<expression> inputs = bind_all({&arguments[1], 1}, bound);
  const data_type type = inputs.front().type;
  if (!type.is(column_type::timestamp) && !type.is(column_type::timestamptz)) {
    fail(arguments[1].at,
         fmt::format("the time of {} must be a timestamp, not type {}", name, to_string(type)));
  }
  logical::assign_windows windows;
  const duration first = bind_duration(arguments[2], bound);
  if (name == "tumble") windows.windows = tumbling(first);
  if (name == "hop") windows.windows = sliding(bind_duration(arguments[3], bound), first);
  if (name == "session") {
    windows.windows = sessions(first);
    for (const term& key : std::span{arguments}.subspan(3)) inputs.push_back(bind(key, bound));
  }
  const key_columns places = materialize(std::move(inputs), bound);
  windows.time = places.front();
  windows.key.assign(places.begin() + 1, places.end());
  bound.rows = add(std::move(windows), {bound.rows});

  std::vector<scope_column> shown = bound.names.columns;
  for (const std::size_t index : {bound.rows.width() - 2, bound.rows.width() - 1}) {
    shown.push_back({bound.rows->columns[index].name, index, bound.rows->columns[index].type});
  }
  show_only(bound, std::move(shown));
  bound.names.tables.front().primary_key.clear();
  return bound;
}

scope binder::bind_function_table(const from_item& item, const surroundings& around) {
  scope arguments{.parent = around.siblings != nullptr ? around.siblings : around.outer,
                  .level = around.level,
                  .rows = single_row(),
                  .clause = "the arguments of a function in FROM"};
  const term& first = item.functions.front();
  std::vector<std::string> names;
  if (item.functions.size() == 1 && !calls_set_function(first)) {
    std::vector<expression> results;
    results.push_back(with_type(bind(first, arguments)));
    results.push_back(integer_constant(1));
    names.push_back(result_name(first));
    arguments.rows = project(arguments.rows, std::move(results));
  } else {
    logical::unnest all{.ordinality = true};
    for (const term& each : item.functions) {
      if (!calls_set_function(each) || *each.clauses != call_clauses{}) {
        fail(each.at, "this must be a plain call of a function that returns a set");
      }
      const std::vector<expression> values = bind_all(each.arguments, arguments);
      // Only here does unnest take several arrays, and then walks them side by side.
      const std::size_t calls = each.text == "unnest" ? std::max<std::size_t>(values.size(), 1) : 1;
      for (std::size_t index = 0; index < calls; ++index) {
        all.sets.push_back(source_->blame(each.at, [&] {
          return call_set_function(each.text, calls > 1 ? std::vector{values[index]} : values,
                                   catalog_.functions);
        }));
        for (const column& made : all.sets.back().columns) names.push_back(made.name);
      }
    }
    arguments.rows = add(std::move(all), {arguments.rows});
  }

  // An alias names the one column too, unless the function has a name of its own for that.
  const bool is_scalar = names.size() == 1 && !item.ordinality;
  if (names.size() == 1 && names[0] == result_name(first) && !item.alias.name.empty()) {
    names[0] = item.alias.name;
  }
  if (item.ordinality) names.emplace_back("ordinality");
  const std::size_t last = arguments.rows.width() - 1;
  scope bound = scope_of({arguments.rows, item.ordinality ? last + 1 : last, {{last}}},
                         result_name(first), around);
  std::vector<scope_column> shown{bound.names.columns.end() - std::ssize(names),
                                  bound.names.columns.end()};
  for (std::size_t index = 0; index < names.size(); ++index) shown[index].name = names[index];
  show_only(bound, std::move(shown));
  bound.names.tables.front().is_scalar = is_scalar;
  return bound;
}

} // namespace weir::sql
