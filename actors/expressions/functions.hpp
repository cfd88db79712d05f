#pragma once

#include <weir/actors/expressions/expression.hpp>

#include <functional>
#include <optional>
#include <span>

// Builds calls by PostgreSQL's rules for overloads and coercion. Whatever does not fit throws
// `invalid_job` in PostgreSQL's words, and the caller adds the place.
//
// Operators go by their signs (`=`, `<>`, `<`, `+`, `||`, `->>`, `~~` for LIKE), with one argument
// or two. The special forms are:
//
//   and, or (any number of arguments), not, is_null, is_distinct, is_true, is_false
//   case(when, then, ..., else), coalesce, nullif, greatest, least: lazy, as in PostgreSQL
//   in(x, a, b, ...), array(...), subscript(array, i), slice(array, from, to)
//   any_of(x, array), all_of(x, array): built by `quantified`
//   cast(x): built by `cast_to`
//   single_value(count, x): x, or the error of a subquery with more than one row
//   sort_key(x): a `bytea`, never null, that is equal just for values that are not distinct
//
// A comparison's two arguments have types whose equal values have equal keys, so that a join can
// hash them. A function that depends on the session's zone gets it as a last, constant argument.

namespace weir {

/// Appends a function's result, as one cell of its type, for arguments of the declared types. Any
/// thread may call it, and equal arguments must give equal results. Throwing `bad_input` fails the
/// one row.
using cell_function = std::function<void(std::span<const cell> arguments, row_writer result)>;

/// A user's function, for `function_scope::own`. If `strict`, a null argument gives null without a
/// call.
std::shared_ptr<const scalar_function> make_function(std::string name,
                                                     const std::vector<data_type>& arguments,
                                                     const data_type& result, cell_function body,
                                                     bool strict = true);

/// What a call's meaning depends on beside its arguments.
struct function_scope {
  /// An IANA zone.
  std::string timezone = "UTC";
  /// Users' functions, which hide built-in ones with the same name and arguments.
  std::vector<std::shared_ptr<const scalar_function>> own = {};
};

/// Picks the overload, casts the arguments, and folds a call on constants unless that fails.
expression call(std::string_view name, std::vector<expression> arguments,
                const function_scope& scope = {});

/// `value OPERATOR ANY (array)`, or `ALL`.
expression quantified(std::string_view comparison, bool all, expression value, expression array,
                      const function_scope& scope = {});

enum class coercion : std::uint8_t { implicit, assignment, written };

/// Returns `value` if it has that type. A literal of unknown type is parsed here.
expression cast_to(expression value, const data_type& type, coercion how = coercion::written,
                   const function_scope& scope = {});

/// The type of a `UNION`, `VALUES` or `CASE`, which `construct` names, over these types.
data_type common_type(std::span<const data_type> types, std::string_view construct);

/// A call of a function that returns a set, such as `unnest` or `generate_series`.
struct set_call {
  /// A `call` whose `type` is that of the first column.
  expression formula;
  schema columns;
};

bool returns_set(std::string_view name);
set_call call_set_function(std::string_view name, std::vector<expression> arguments,
                           const function_scope& scope = {});

/// The names of all scalar and set functions, for suggestions.
std::vector<std::string> function_names(const function_scope& scope = {});

/// Whether some row could make it raise an error.
bool can_fail(const expression& formula);

/// Whether the call, arguments aside, is null if an argument is.
bool is_strict(const expression& formula);

/// Whether the call, arguments aside, is null only if an argument is.
bool keeps_non_null(const expression& formula);

} // namespace weir
