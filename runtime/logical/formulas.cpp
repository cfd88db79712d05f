#include <weir/runtime/logical/formulas.hpp>

#include <numeric>

namespace weir::logical {
namespace {

bool is_null_when(const expression& value, std::size_t begin, std::size_t end) {
  if (value.is_column()) return value.index >= begin && value.index < end;
  if (value.what != expression::form::call) return false;
  const auto is_null = [&](const expression& each) { return is_null_when(each, begin, end); };
  if (value.calls("in")) return is_null(value.arguments[0]);
  return is_strict(value) && std::ranges::any_of(value.arguments, is_null);
}

expression combined(const char* connective, std::vector<expression> parts) {
  return parts.size() == 1 ? std::move(parts[0]) : call(connective, std::move(parts));
}

/// `(a and b) or (a and c)` is `a and (b or c)`, in which a join can find its key.
void factor_disjunction(const expression& condition, std::vector<expression>& into) {
  std::vector<std::vector<expression>> branches(condition.arguments.size());
  for (std::size_t index = 0; index < branches.size(); ++index)
    split_conjuncts(condition.arguments[index], branches[index]);
  std::vector<expression> common = branches.front();
  for (const auto& branch : branches)
    std::erase_if(common,
                  [&](const expression& part) { return can_fail(part) || !has(branch, part); });
  if (common.empty()) return into.push_back(condition);

  into.insert(into.end(), common.begin(), common.end());
  std::vector<expression> rest;
  for (auto& branch : branches) {
    std::erase_if(branch, [&](const expression& part) { return has(common, part); });
    if (branch.empty()) return;
    rest.push_back(combined("and", std::move(branch)));
  }
  into.push_back(combined("or", std::move(rest)));
}

} // namespace

bool contains(const expression& formula, const std::function<bool(const expression&)>& test) {
  return test(formula) || std::ranges::any_of(formula.arguments, [&](const expression& each) {
           return contains(each, test);
         });
}

expression replace_columns(const expression& formula,
                           const std::function<expression(const expression&)>& replacement) {
  if (formula.is_constant()) return formula;
  if (formula.what != expression::form::call) return replacement(formula);
  expression result{.what = formula.what,
                    .type = formula.type,
                    .index = formula.index,
                    .text = formula.text,
                    .function = formula.function};
  result.arguments.reserve(formula.arguments.size());
  for (const expression& each : formula.arguments)
    result.arguments.push_back(replace_columns(each, replacement));
  return result;
}

expression substitute(const expression& formula, std::span<const expression> results) {
  return replace_columns(formula, [&](const expression& leaf) {
    return leaf.is_column() ? results[leaf.index] : leaf;
  });
}

expression renumber(const expression& formula,
                    const std::function<std::size_t(std::size_t)>& place) {
  return replace_columns(formula, [&](const expression& leaf) {
    return leaf.is_column() ? column_ref(place(leaf.index), leaf.type) : leaf;
  });
}

void mark_columns(const expression& formula, std::vector<bool>& used) {
  if (formula.is_column()) used.at(formula.index) = true;
  for (const expression& each : formula.arguments) mark_columns(each, used);
}

bool reads_only(const expression& formula, std::size_t begin, std::size_t end) {
  return !contains(formula, [&](const expression& part) {
    return part.is_column() && (part.index < begin || part.index >= end);
  });
}

bool reads_columns(const expression& formula) { return !reads_only(formula, 0, 0); }

bool is_correlated(const expression& formula) {
  return contains(
      formula, [](const expression& part) { return part.what == expression::form::outer_column; });
}

bool rejects_nulls(const expression& condition, std::size_t begin, std::size_t end) {
  const auto rejects = [&](const expression& each) { return rejects_nulls(each, begin, end); };
  if (condition.calls("and")) return std::ranges::any_of(condition.arguments, rejects);
  if (condition.calls("or")) return std::ranges::all_of(condition.arguments, rejects);
  if (condition.calls("not") && condition.arguments[0].calls("is_null"))
    return is_null_when(condition.arguments[0].arguments[0], begin, end);
  return is_null_when(condition, begin, end);
}

bool may_be_null(const expression& formula, const std::vector<bool>& nullable) {
  if (formula.is_column()) return nullable.at(formula.index);
  if (formula.is_constant()) return formula.value().is_null();
  if (formula.what == expression::form::outer_column) return true;
  if (formula.calls("is_null") || formula.calls("is_distinct") || formula.calls("sort_key"))
    return false;
  const auto may = [&](const expression& each) { return may_be_null(each, nullable); };
  if (formula.calls("coalesce")) return std::ranges::all_of(formula.arguments, may);
  return !keeps_non_null(formula) || std::ranges::any_of(formula.arguments, may);
}

void split_conjuncts(const expression& condition, std::vector<expression>& into) {
  if (condition.calls("and")) {
    for (const expression& each : condition.arguments) split_conjuncts(each, into);
  } else if (condition.calls("or")) {
    factor_disjunction(condition, into);
  } else if (condition != boolean_constant(true) && !has(into, condition)) {
    into.push_back(condition);
  }
}

expression conjunction(std::vector<expression> conditions) {
  return combined("and", std::move(conditions));
}

expression is_not_null(expression value) {
  return call("not", {call("is_null", {std::move(value)})});
}

expression column_of(const relation& rows, std::size_t index) {
  return column_ref(index, rows->columns.at(index).type);
}

std::vector<expression> columns_of(const relation& rows) {
  std::vector<expression> all(rows.width());
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = column_of(rows, index);
  return all;
}

std::vector<std::string> names_of(const schema& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const column& each : columns) names.push_back(each.name);
  return names;
}

relation filtered(const relation& rows, std::vector<expression> conditions) {
  return conditions.empty() ? rows : make(filter{std::move(conditions)}, {rows});
}

relation projected(const relation& rows, std::vector<expression> results,
                   std::vector<std::string> names) {
  for (std::size_t index = names.size(); index < results.size(); ++index) {
    const expression& each = results[index];
    names.push_back(each.is_column()                      ? rows->columns.at(each.index).name
                    : each.what == expression::form::call ? each.text
                                                          : "?column?");
  }
  if (results == columns_of(rows) && names == names_of(rows->columns)) return rows;
  return make(project{std::move(results), std::move(names)}, {rows});
}

relation picked(const relation& rows, const key_columns& columns, std::vector<std::string> names) {
  std::vector<expression> results;
  results.reserve(columns.size());
  for (const std::size_t index : columns) results.push_back(column_of(rows, index));
  return projected(rows, std::move(results), std::move(names));
}

relation extended(const relation& rows, const std::vector<expression>& more) {
  return projected(rows, concatenated(columns_of(rows), more));
}

key_columns column_range(std::size_t begin, std::size_t end) {
  key_columns range(end - begin);
  std::iota(range.begin(), range.end(), begin);
  return range;
}

} // namespace weir::logical
