#pragma once

#include <weir/runtime/logical/node.hpp>

#include <algorithm>
#include <functional>

// Looking into expressions, and moving them from one node to another.

namespace weir::logical {

/// Whether `test` holds for the expression or for any part of it.
bool contains(const expression& formula, const std::function<bool(const expression&)>& test);

/// Puts `replacement(column)` in the place of each column, outer ones included.
expression replace_columns(const expression& formula,
                           const std::function<expression(const expression&)>& replacement);

/// Puts `results[i]` in the place of column i.
expression substitute(const expression& formula, std::span<const expression> results);

/// Makes column i column `place(i)`.
expression renumber(const expression& formula,
                    const std::function<std::size_t(std::size_t)>& place);

/// Sets the flag of each column that it reads.
void mark_columns(const expression& formula, std::vector<bool>& used);

/// Whether all the columns that it reads, if any, are in `[begin, end)`.
bool reads_only(const expression& formula, std::size_t begin, std::size_t end);

bool reads_columns(const expression& formula);
bool is_correlated(const expression& formula);

/// Whether a condition cannot be true if all the columns in `[begin, end)` are null.
bool rejects_nulls(const expression& condition, std::size_t begin, std::size_t end);

bool may_be_null(const expression& formula, const std::vector<bool>& nullable);

/// Appends conditions that all hold just if `condition` does, as many and as small as it can.
void split_conjuncts(const expression& condition, std::vector<expression>& into);

/// Of at least one.
expression conjunction(std::vector<expression> conditions);

expression is_not_null(expression value);

/// The column of `rows` at `index`, and all of them in turn.
expression column_of(const relation& rows, std::size_t index);
std::vector<expression> columns_of(const relation& rows);
std::vector<std::string> names_of(const schema& columns);

/// These return `rows` if there is nothing to do. A projection without names takes those of the
/// columns that it copies.
relation filtered(const relation& rows, std::vector<expression> conditions);
relation projected(const relation& rows, std::vector<expression> results,
                   std::vector<std::string> names = {});
relation picked(const relation& rows, const key_columns& columns,
                std::vector<std::string> names = {});

/// `rows` followed by more columns.
relation extended(const relation& rows, const std::vector<expression>& more);

/// `begin`, `begin + 1` and so on, up to `end`.
key_columns column_range(std::size_t begin, std::size_t end);

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
  return std::ranges::find(range, value) != range.end();
}

template <class Value>
std::vector<Value> concatenated(std::vector<Value> first, const std::vector<Value>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Whether a join's result has the right input's columns.
constexpr bool yields_right(join_kind how) { return how < join_kind::semi; }
constexpr bool pads_left(join_kind how) {
  return how == join_kind::right || how == join_kind::full;
}
constexpr bool pads_right(join_kind how) {
  return how == join_kind::left || how == join_kind::full;
}

} // namespace weir::logical
