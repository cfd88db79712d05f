#include <weir/runtime/frontends/sql/binder/scope.hpp>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

/// A name, and whether it is good enough to survive a cast or a `CASE` around it.
std::pair<std::string, bool> figure_name(const term& written) {
  switch (written.what) {
  case term::kind::column:
  case term::kind::function:
  case term::kind::grouping: return {written.text, true};
  case term::kind::exists: return {"exists", true};
  case term::kind::array_query: return {"array", true};
  case term::kind::cast: {
    auto inner = figure_name(written.arguments.front());
    return inner.second ? inner : std::pair{written.type->name, false};
  }
  case term::kind::scalar_query: {
    const query* first = &*written.subquery;
    while (const auto* both = std::get_if<set_operation>(&first->body)) first = &*both->left;
    const auto* select = std::get_if<select_body>(&first->body);
    if (select == nullptr || select->targets.empty()) return {"column1", true};
    const target& only = select->targets.front();
    return {only.name.empty() ? result_name(only.value) : only.name, true};
  }
  case term::kind::case_of:
  case term::kind::operation:
    if (written.text == "case") {
      auto inner = figure_name(written.arguments.back());
      return inner.second ? inner : std::pair{written.text, false};
    }
    if (written.text == "subscript" || written.text == "slice") {
      return figure_name(written.arguments.front());
    }
    for (const char* form : {"coalesce", "nullif", "greatest", "least", "array"}) {
      if (written.text == form) return {written.text, true};
    }
    [[fallthrough]];
  default: return {"?column?", false};
  }
}

} // namespace

void name_space::adjust(const std::function<void(scope_column&)>& change) {
  for (scope_table& table : tables) {
    for (scope_column& each : table.columns) change(each);
    for (auto& index : table.primary_key) {
      scope_column part{.index = index};
      change(part);
      index = part.index;
    }
  }
  for (scope_column& each : columns) change(each);
}

std::optional<std::size_t> scope::find_computed(const term& written) const {
  for (const auto& [known, index] : computed) {
    if (known == written) return index;
  }
  return std::nullopt;
}

std::vector<expression> first_columns(const logical::relation& rows, std::size_t count) {
  std::vector<expression> columns;
  columns.reserve(count);
  for (std::size_t index = 0; index < count; ++index) columns.push_back(column_of(rows, index));
  return columns;
}

std::size_t place_in(std::vector<expression>& list, expression wanted) {
  const auto place = static_cast<std::size_t>(std::ranges::find(list, wanted) - list.begin());
  if (place == list.size()) list.push_back(std::move(wanted));
  return place;
}

void for_each_part(const term& whole, const std::function<void(const term&)>& visit) {
  for (const term& each : whole.arguments) visit(each);
  if (!whole.clauses) return;
  const call_clauses& clauses = *whole.clauses;
  for (const sort_term& each : clauses.order) visit(each.value);
  if (clauses.filter) visit(*clauses.filter);
  if (!clauses.over) return;
  for (const term& each : clauses.over->partition) visit(each);
  for (const sort_term& each : clauses.over->order) visit(each.value);
}

bool any_part(const term& whole, const std::function<bool(const term&)>& test) {
  bool found = test(whole);
  for_each_part(whole, [&](const term& part) { found = found || any_part(part, test); });
  return found;
}

bool has_subquery(const term& whole) {
  return any_part(whole, [](const term& part) { return static_cast<bool>(part.subquery); });
}

bool calls_aggregate(const term& written) {
  return written.clauses && !written.clauses->over && is_aggregate(written.text);
}

bool calls_window_function(const term& written) { return written.clauses && written.clauses->over; }

bool calls_set_function(const term& written) {
  return written.clauses && !written.clauses->over && returns_set(written.text);
}

std::string result_name(const term& written) { return figure_name(written).first; }

} // namespace weir::sql
