#pragma once

// PostgreSQL's rules on types, for the files that build calls.

#include <weir/actors/expressions/functions.hpp>
#include <weir/actors/expressions/kernels/scalar_function.hpp>

namespace weir {

[[noreturn]] void refuse_call(const std::string& reason);

/// A literal, or an undeclared column: its context gives it a type.
inline bool is_untyped(const data_type& type) {
  return type.is(column_type::unknown) || type.is(column_type::any);
}

inline data_type without_modifiers(data_type type) {
  type.precision = -1;
  type.scale = 0;
  return type;
}

/// As PostgreSQL's messages spell it.
std::string type_in_words(const data_type& type);

enum class type_category : std::uint8_t { number, string, moment, boolean, interval, array, other };

type_category category_of(const data_type& type);

/// Whether overloads lean toward this type of its category.
bool is_preferred(const data_type& type);

bool can_cast(const data_type& from, const data_type& to, coercion how);

/// What `common_type` returns, or nothing where it throws.
std::optional<data_type> find_common_type(std::span<const data_type> types);

/// An argument for a parameter of `type`. Where its cells will do as they are, it keeps its type,
/// so that a column stays a column.
expression as_argument(expression value, const data_type& type, const function_scope& scope);

expression text_constant(std::string_view text, data_type type = column_type::text);

/// A call whose arguments fit already. It is a constant if they are and it does not fail.
expression folded_call(std::string_view name, kernel body, const data_type& type,
                       std::vector<expression> arguments);
expression fold_constants(expression formula);

} // namespace weir
