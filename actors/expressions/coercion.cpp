#include <weir/actors/expressions/coercion.hpp>

#include <weir/actors/expressions/library/library.hpp>
#include <weir/actors/expressions/program.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// Within a category, a type becomes any of a higher rank implicitly.
int widening_rank(column_type type) {
  using enum column_type;
  constexpr std::array ranks{
      int2, int4, integer, numeric, float4, real, date, column_type::timestamp, time, timestamptz};
  return static_cast<int>(std::find(ranks.begin(), ranks.end(), type) - ranks.begin());
}

/// The weakest coercion that turns `from` into `to`.
std::optional<coercion> weakest_coercion(const data_type& from, const data_type& to) {
  if (is_untyped(from) || to.is(column_type::any)) return coercion::implicit;
  if (from.is_array && to.is_array) return weakest_coercion(from.element(), to.element());
  const type_category source = category_of(from);
  const type_category target = category_of(to);
  if (target == type_category::string)
    return source == target ? coercion::implicit : coercion::assignment;
  if (source == type_category::string) return coercion::written;
  if (from.is_array || to.is_array) return std::nullopt;
  if (from.id == to.id || (from.id == column_type::timestamptz && to.id == column_type::time))
    return coercion::implicit;
  if (source == target && source != type_category::other)
    return widening_rank(from.id) < widening_rank(to.id) ? coercion::implicit
                                                         : coercion::assignment;
  const bool to_boolean = to.id == column_type::boolean;
  const bool is_written =
      (from.id == column_type::jsonb && (to_boolean || target == type_category::number)) ||
      (from.id == column_type::int4 && to_boolean) ||
      (from.id == column_type::boolean && to.id == column_type::int4);
  return is_written ? std::optional{coercion::written} : std::nullopt;
}

/// Sets `clash` to the first type that does not go with the result.
data_type widest_type(std::span<const data_type> types, std::optional<data_type>& clash) {
  std::optional<data_type> best;
  for (const data_type& next : types) {
    if (is_untyped(next) || next == best) continue;
    if (best && category_of(*best) != category_of(next)) {
      clash = next;
      break;
    }
    const bool replaces = !best || next.id == column_type::timestamptz ||
                          (!is_preferred(*best) && can_cast(*best, next, coercion::implicit) &&
                           !can_cast(next, *best, coercion::implicit));
    if (replaces) best = next;
  }
  const bool has_undeclared = std::count(types.begin(), types.end(), column_type::any) > 0;
  if (!best) return has_undeclared ? column_type::any : column_type::text;
  // An undeclared number may have a fraction.
  if (has_undeclared && !best->is_array && library::is_integer(best->id))
    best = column_type::numeric;
  for (const data_type& each : types) {
    if (!clash && !can_cast(each, *best, coercion::implicit)) clash = each;
    if (each != *best) best = without_modifiers(*best);
  }
  return *best;
}

expression parsed_literal(cell value, const data_type& type, const function_scope& scope) {
  byte_buffer row;
  std::string reason;
  if (!parse_value(value.bytes, type, library::session_zone{scope.timezone}, row, reason))
    refuse_call(reason);
  return constant(type, row_view{row.view()}[0]);
}

} // namespace

void refuse_call(const std::string& reason) { throw error{errc::invalid_job, reason}; }

std::string type_in_words(const data_type& type) {
  if (type.is_array) return type_in_words(type.element()) + "[]";
  switch (type.id) {
  case column_type::timestamp: return "timestamp without time zone";
  case column_type::timestamptz: return "timestamp with time zone";
  case column_type::varchar: return "character varying";
  default: return to_string(data_type{type.id});
  }
}

type_category category_of(const data_type& type) {
  if (type.is_array) return type_category::array;
  if (library::is_number(type.id)) return type_category::number;
  if (library::is_string(type.id)) return type_category::string;
  if (library::is_moment(type.id)) return type_category::moment;
  if (type.id == column_type::interval) return type_category::interval;
  return type.id == column_type::boolean ? type_category::boolean : type_category::other;
}

bool is_preferred(const data_type& type) {
  return type.is(column_type::real) || type.is(column_type::text) ||
         type.is(column_type::timestamptz) || type.is(column_type::boolean) ||
         type.is(column_type::interval);
}

bool can_cast(const data_type& from, const data_type& to, coercion how) {
  const std::optional<coercion> needed = weakest_coercion(from, to);
  return needed && *needed <= how;
}

std::optional<data_type> find_common_type(std::span<const data_type> types) {
  std::optional<data_type> clash;
  const data_type best = widest_type(types, clash);
  return clash ? std::nullopt : std::optional{best};
}

data_type common_type(std::span<const data_type> types, std::string_view construct) {
  std::optional<data_type> clash;
  const data_type best = widest_type(types, clash);
  if (clash) {
    refuse_call(fmt::format("{} types {} and {} cannot be matched", construct, type_in_words(best),
                            type_in_words(*clash)));
  }
  return best;
}

expression text_constant(std::string_view text, data_type type) {
  return constant(type, {cell_kind::text, text});
}

expression cast_to(expression value, const data_type& type, coercion how,
                   const function_scope& scope) {
  if (value.type == type) return value;
  if (!can_cast(value.type, type, how)) {
    refuse_call(fmt::format("cannot cast type {} to {}{}", type_in_words(value.type),
                            type_in_words(type),
                            can_cast(value.type, type, coercion::written) ? " implicitly" : ""));
  }
  const bool truncates = how == coercion::written;
  const bool has_length = type.id == column_type::varchar && type.precision >= 0;
  if (value.is_constant() && value.type.is(column_type::unknown)) {
    if (value.value().is_null()) return constant(type);
    if (!has_length) return parsed_literal(value.value(), type, scope);
    return cast_to(parsed_literal(value.value(), without_modifiers(type), scope), type, how, scope);
  }
  const kernel body = library::cast_kernel(value.type, type, truncates);
  const bool needs_zone = library::cast_needs_zone(value.type, type);
  std::vector<expression> arguments;
  arguments.push_back(std::move(value));
  if (needs_zone) arguments.push_back(text_constant(scope.timezone));
  return folded_call(has_length && !truncates ? "assignment_cast" : "cast", body, type,
                     std::move(arguments));
}

expression as_argument(expression value, const data_type& type, const function_scope& scope) {
  if (!value.is_constant() && library::is_relabelling(value.type, type)) return value;
  return cast_to(std::move(value), type, coercion::implicit, scope);
}

expression folded_call(std::string_view name, kernel body, const data_type& type,
                       std::vector<expression> arguments) {
  return fold_constants({.what = expression::form::call,
                         .type = type,
                         .text = std::string{name},
                         .function = std::make_shared<const scalar_function>(body),
                         .arguments = std::move(arguments)});
}

expression fold_constants(expression formula) {
  bool is_constant = true;
  for (const expression& argument : formula.arguments) {
    is_constant &= argument.is_constant();
    if (formula.function->body.strict && argument.is_constant() && argument.value().is_null())
      return constant(formula.type);
  }
  if (!is_constant) return formula;

  // One that fails stays a call, since it may stand in a branch that no row takes.
  expression_program folding{0, 1};
  const expression_program::block code = folding.compile(formula);
  folding.start({});
  folding.run(code, std::array<std::uint32_t, 1>{0});
  if (!folding.failures().empty()) return formula;
  byte_buffer row;
  write_datum(code.values[0], formula.type, row);
  return {.type = formula.type, .text = std::string{row.view()}};
}

} // namespace weir
