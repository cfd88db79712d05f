#include <weir/actors/expressions/functions.hpp>

#include <weir/actors/expressions/coercion.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/actors/expressions/overloads.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weir {
namespace {

using argument_list = std::vector<expression>;

bool is_comparison_sign(std::string_view name) {
  return name == "=" || name == "<>" || name == "<" || name == "<=" || name == ">" || name == ">=";
}

std::string in_capitals(std::string_view name) {
  std::string capitals{name};
  for (char& byte : capitals) byte = byte == '_' ? ' ' : ascii_upper(byte);
  return capitals;
}

void refuse_if_volatile(std::string_view name) {
  static const std::set<std::string_view> names{"now",
                                                "random",
                                                "gen_random_uuid",
                                                "uuid_generate_v4",
                                                "current_date",
                                                "current_time",
                                                "current_timestamp",
                                                "localtime",
                                                "localtimestamp",
                                                "clock_timestamp",
                                                "statement_timestamp",
                                                "transaction_timestamp",
                                                "timeofday",
                                                "nextval",
                                                "setseed",
                                                "pg_sleep"};
  if (!names.contains(name)) return;
  refuse_call(fmt::format("{}() is not supported: it depends on more than the input, so a replay "
                          "after a crash would give other rows; take the value from a column",
                          name));
}

/// The type in which values of these two types are compared.
data_type comparison_type(std::string_view sign, const data_type& left, const data_type& right) {
  const std::optional<data_type> common = find_common_type(std::array{left, right});
  if (!common || (left.is_array && right.is_array && left.id != right.id))
    refuse_operator(sign, left, right);
  const data_type type = without_modifiers(common.value());
  if (type.is(column_type::any) || type.is(column_type::varchar)) return column_type::text;
  // A `real` meets any other number as a `double precision`.
  const auto is_wider = [](const data_type& each) {
    return !is_untyped(each) && each.id != column_type::float4;
  };
  return type.is(column_type::float4) && (is_wider(left) || is_wider(right)) ? column_type::real
                                                                             : type;
}

/// Casts all to the type in which the first is compared with the others, and returns that.
data_type make_comparable(std::string_view sign, argument_list& arguments,
                          const function_scope& scope) {
  data_type type = arguments.front().type;
  for (const expression& each : arguments) {
    if (!each.type.is(column_type::unknown) && each.type != type)
      type = comparison_type(sign, type, each.type);
  }
  type = comparison_type(sign, type, type);
  for (expression& each : arguments) each = as_argument(std::move(each), type, scope);
  return type;
}

/// PostgreSQL compares these with other types without a cast, and so `NULLIF` gives them as they
/// are.
bool keeps_type_in_nullif(const data_type& first, const data_type& second) {
  return first.id != second.id &&
         (first.is(column_type::float4) || category_of(first) == type_category::moment);
}

void make_boolean(expression& value, std::string_view construct) {
  if (!can_cast(value.type, column_type::boolean, coercion::implicit)) {
    refuse_call(fmt::format("argument of {} must be type boolean, not type {}", construct,
                            type_in_words(value.type)));
  }
  value = cast_to(std::move(value), column_type::boolean);
}

/// Casts these to their common type, and returns that.
data_type make_alike(const std::vector<expression*>& values, std::string_view construct,
                     const function_scope& scope) {
  std::vector<data_type> types;
  types.reserve(values.size());
  for (const expression* value : values) types.push_back(value->type);
  const data_type type = common_type(types, construct);
  for (expression* value : values)
    *value = cast_to(std::move(*value), type, coercion::implicit, scope);
  return type;
}

data_type fit_case(argument_list& arguments, const function_scope& scope) {
  if (arguments.size() % 2 == 0) arguments.push_back(constant(column_type::unknown));
  std::vector<expression*> results{&arguments.back()};
  for (std::size_t index = 0; index + 1 < arguments.size(); index += 2) {
    make_boolean(arguments[index], "CASE/WHEN");
    results.push_back(&arguments[index + 1]);
  }
  return make_alike(results, "CASE", scope);
}

/// Casts the arguments of a special form, and returns the type of its result.
data_type fit_special(std::string_view name, argument_list& arguments,
                      const function_scope& scope) {
  const bool is_pair = name == "nullif" || name == "is_distinct" || name == "single_value";
  if (arguments.empty() || (is_pair && arguments.size() != 2))
    refuse_call(fmt::format("{} cannot take {} arguments", in_capitals(name), arguments.size()));
  if (name == "case") return fit_case(arguments, scope);
  if (name == "is_null") return column_type::boolean;
  if (name == "sort_key") return column_type::bytea;
  if (name == "single_value") return arguments.back().type;
  if (name == "in" || name == "is_distinct" || name == "nullif") {
    const data_type first = arguments.front().type;
    const data_type compared = make_comparable("=", arguments, scope);
    if (name != "nullif") return column_type::boolean;
    return library::is_integer(first.id) && library::is_integer(compared.id) ? first : compared;
  }
  if (name == "coalesce" || name == "greatest" || name == "least" || name == "array") {
    std::vector<expression*> values;
    values.reserve(arguments.size());
    for (expression& each : arguments) values.push_back(&each);
    const data_type type = make_alike(values, in_capitals(name), scope);
    if (name == "array" && type.is_array) refuse_call("arrays can have only one dimension");
    return name == "array" ? type.array() : type;
  }
  for (expression& each : arguments) make_boolean(each, in_capitals(name));
  return column_type::boolean;
}

/// Decides what the tables of overloads cannot say about an operator's arguments.
void prepare_operands(std::string_view sign, expression& left, expression& right,
                      const function_scope& scope) {
  if (left.type.is_array && right.type.is_array && left.type.id != right.type.id &&
      (sign == "@>" || sign == "<@" || sign == "&&"))
    refuse_operator(sign, left.type, right.type);
  for (auto [one, other] : {std::pair{&left, &right}, std::pair{&right, &left}}) {
    const type_category category = category_of(other->type);
    if (sign == "||" && category == type_category::array) {
      if (is_untyped(one->type))
        *one = cast_to(std::move(*one), without_modifiers(other->type), coercion::implicit, scope);
    } else if (sign == "||") {
      const bool stays = other->type.is(column_type::jsonb) || other->type.is(column_type::bytea);
      const bool is_text =
          category_of(one->type) == type_category::string || (is_untyped(one->type) && !stays);
      if (is_text && category != type_category::string)
        *other = cast_to(std::move(*other), column_type::text, coercion::written, scope);
    } else if (one->type.is(column_type::any) && sign.find_first_of("+-*/%") == 0 &&
               sign.size() == 1 &&
               (category == type_category::number || other->type.is(column_type::any))) {
      *one = cast_to(std::move(*one), column_type::numeric);
    }
  }
}

void run_callback(call_frame& call) {
  std::vector<cell> cells(call.arguments.size());
  for (const std::uint32_t row : call.rows) {
    call.row = row;
    call.results[row] = {};
    for (std::size_t index = 0; index < cells.size(); ++index) cells[index] = call.cell_at(index);
    if (call.function->body.strict && std::count(cells.begin(), cells.end(), cell{}) > 0) continue;
    call.function->callback(cells, row_writer{call.start()});
    call.results[row] = read_datum(row_view{call.keep()}[0], call.result_type);
  }
}

} // namespace

std::shared_ptr<const scalar_function> make_function(std::string name,
                                                     const std::vector<data_type>& arguments,
                                                     const data_type& result, cell_function body,
                                                     bool strict) {
  auto function = std::make_shared<scalar_function>(
      kernel{.run = run_callback, .strict = strict, .can_fail = true, .keeps_non_null = false});
  function->name = std::move(name);
  function->parameters.reserve(arguments.size());
  for (const data_type& type : arguments) function->parameters.push_back({.type = type});
  function->result.type = result;
  function->callback = std::move(body);
  return function;
}

expression call(std::string_view name, std::vector<expression> arguments,
                const function_scope& scope) {
  if (name == "!=") name = "<>";
  if (is_comparison_sign(name) && arguments.size() == 2) {
    const kernel body = library::comparison_kernel(name, make_comparable(name, arguments, scope));
    return folded_call(name, body, column_type::boolean, std::move(arguments));
  }
  if (name == "nullif" && arguments.size() == 2 &&
      keeps_type_in_nullif(arguments[0].type, arguments[1].type)) {
    const expression first = arguments[0];
    return call("case", {call("=", std::move(arguments), scope), constant(first.type), first},
                scope);
  }
  if (const std::optional<kernel> body = library::special_kernel(name)) {
    const bool is_logic = name == "and" || name == "or";
    if (is_logic && arguments.empty()) return boolean_constant(name == "and");
    const data_type type = fit_special(name, arguments, scope);
    if (is_logic && arguments.size() == 1) return std::move(arguments.front());
    return folded_call(name, *body, type, std::move(arguments));
  }
  const auto is_own = [name](const auto& function) { return function->name == name; };
  if (std::none_of(scope.own.begin(), scope.own.end(), is_own)) refuse_if_volatile(name);
  if (name == "age" && arguments.size() == 1) refuse_if_volatile("current_date");
  if (name == "subscript" || name == "slice") {
    for (std::size_t index = 1; index < arguments.size() && arguments[0].type.is_array; ++index)
      arguments[index] =
          cast_to(std::move(arguments[index]), column_type::int4, coercion::assignment);
  }
  if (arguments.size() == 2) prepare_operands(name, arguments[0], arguments[1], scope);
  expression formula = resolve_call(name, std::move(arguments), scope);
  if (formula.function->gives != scalar_function::shape::scalar)
    refuse_call(fmt::format("set-returning functions such as {} are not allowed here", name));
  return fold_constants(std::move(formula));
}

expression quantified(std::string_view comparison, bool all, expression value, expression array,
                      const function_scope& scope) {
  if (comparison == "!=") comparison = "<>";
  if (!array.type.is_array && !is_untyped(array.type))
    refuse_call("op ANY/ALL (array) requires array on right side");
  const bool is_pattern = library::is_pattern_sign(comparison);
  if (!is_comparison_sign(comparison) && !is_pattern)
    refuse_call(
        fmt::format("ANY and ALL take a comparison or a pattern match, not {}", comparison));
  const data_type type = comparison_type(comparison, value.type, array.type.element());
  if (is_pattern && !type.is(column_type::text))
    refuse_operator(comparison, value.type, array.type.element());
  argument_list arguments;
  arguments.push_back(as_argument(std::move(value), type, scope));
  arguments.push_back(as_argument(std::move(array), type.array(), scope));
  arguments.push_back(text_constant(comparison));
  return folded_call(all ? "all_of" : "any_of",
                     is_pattern ? library::quantified_pattern_kernel(all)
                                : library::quantified_kernel(all),
                     column_type::boolean, std::move(arguments));
}

bool returns_set(std::string_view name) {
  const auto found = built_in_functions().find(name);
  return found != built_in_functions().end() &&
         found->second.front()->gives != scalar_function::shape::scalar;
}

set_call call_set_function(std::string_view name, std::vector<expression> arguments,
                           const function_scope& scope) {
  WEIR_ASSERT(returns_set(name));
  expression formula = resolve_call(name, std::move(arguments), {.timezone = scope.timezone});
  schema columns = formula.function->columns;
  if (columns.empty()) columns.push_back({std::string{name}, formula.type});
  return {std::move(formula), std::move(columns)};
}

std::vector<std::string> function_names(const function_scope& scope) {
  std::set<std::string> names{"coalesce", "greatest", "least", "nullif"};
  for (const auto& family : built_in_functions()) {
    if (is_ascii_letter(family.first.front())) names.insert(family.first);
  }
  for (const auto& function : scope.own) names.insert(function->name);
  return {names.begin(), names.end()};
}

namespace {

/// A bound on the digits before the point of a number, or else the limit of a `numeric`.
std::int64_t most_whole_digits(const expression& number) {
  constexpr std::int64_t limit = decimal::most_whole_digits;
  if (library::is_integer(number.type.id)) return 19;
  if (!number.type.is(column_type::numeric)) return limit;
  if (number.is_constant()) return 3 * std::ssize(number.text);
  if (number.type.precision >= 0) return number.type.precision + std::abs(number.type.scale);
  if (number.what != expression::form::call || number.function->callback) return limit;
  if (number.calls("cast")) return most_whole_digits(number.arguments[0]);
  if (!number.calls("*") && !number.calls("+") && !number.calls("-")) return limit;
  std::int64_t digits = 1;
  for (const expression& each : number.arguments) digits += most_whole_digits(each);
  return std::min(digits, limit);
}

/// Whether a call that fails for some values cannot get them.
bool is_safe_call(const expression& formula) {
  if (formula.function->callback) return false;
  const std::vector<expression>& arguments = formula.arguments;
  const auto is_positive = [&](std::size_t index) {
    return arguments[index].is_constant() && arguments[index].value().integer() > 0;
  };
  // Only a divisor of 0 or -1 can fail.
  if (formula.calls("/") || formula.calls("%") || formula.calls("mod"))
    return library::is_integer(formula.type.id) && is_positive(1);
  if (formula.calls("*") || formula.calls("+") || formula.calls("-")) {
    return formula.type.is(column_type::numeric) &&
           most_whole_digits(formula) < decimal::most_whole_digits;
  }
  if (formula.calls("extract") || formula.calls("date_part")) {
    return arguments[0].is_constant() && arguments[1].type.is(column_type::timestamp) &&
           !ascii_lowered(arguments[0].value().bytes).starts_with("timezone");
  }
  return formula.calls("split_part") && is_positive(2);
}

} // namespace

bool can_fail(const expression& formula) {
  if (formula.what != expression::form::call) return false;
  const std::vector<expression>& arguments = formula.arguments;
  const kernel& body = formula.function->body;
  bool may_fail = body.can_fail && !is_safe_call(formula);
  // What is prepared from a constant was checked when the call was built.
  for (std::size_t index = 0; index < arguments.size(); ++index)
    may_fail |= (body.prepares >> std::min<std::size_t>(index, 31) & 1U) != 0 &&
                !arguments[index].is_constant();
  return may_fail || std::any_of(arguments.begin(), arguments.end(),
                                 [](const expression& each) { return can_fail(each); });
}

bool is_strict(const expression& formula) {
  return formula.what == expression::form::call && formula.function->body.strict;
}

bool keeps_non_null(const expression& formula) {
  return formula.what == expression::form::call && formula.function->body.keeps_non_null;
}

} // namespace weir
