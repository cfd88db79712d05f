#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <weir/runtime/frontends/sql/syntax/parser.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace weir::sql {
namespace {

expression untyped_literal(std::string_view text) {
  return constant(column_type::unknown, {cell_kind::text, text});
}

bool depends_on_more_than_input(std::string_view name) {
  constexpr std::array names{"now",
                             "random",
                             "setseed",
                             "clock_timestamp",
                             "statement_timestamp",
                             "transaction_timestamp",
                             "timeofday",
                             "gen_random_uuid",
                             "nextval",
                             "currval",
                             "current_setting",
                             "version"};
  return std::ranges::find(names, name) != names.end();
}

/// The fields of `interval '1 2' DAY TO HOUR` say what its numbers count. This spells that out.
std::string with_units(std::string text, const type_name& type) {
  text.erase(text.find_last_not_of(' ') + 1);
  const std::size_t start = text.rfind(' ') + 1;
  const std::string last = text.substr(start);
  const auto is_number = [](std::string_view word) {
    return !word.empty() &&
           word.find_first_not_of("0123456789.", word[0] == '-' || word[0] == '+' ? 1 : 0) ==
               std::string::npos;
  };
  if (is_number(last)) {
    const std::string before = text.substr(0, text.find_last_not_of(' ', start - 1) + 1);
    const bool has_days =
        start > 0 && type.last_field == "hour" && is_number(before.substr(before.rfind(' ') + 1));
    return fmt::format("{}{}{} {}", text.substr(0, start), has_days ? "day " : "", last,
                       type.last_field);
  }
  if (type.first_field == "minute" && type.last_field == "second" &&
      std::ranges::count(last, ':') == 1) {
    text.insert(start + (last[0] == '-' || last[0] == '+' ? 1 : 0), "0:");
  }
  return text;
}

} // namespace

expression binder::bind(const term& written, scope& in) {
  return source_->blame(written.at, [&] {
    charge(1);
    if (const auto index = in.find_computed(written)) return column_of(in.rows, index.value());
    if (in.groups && !written.arguments.empty()) {
      if (const auto key = key_for(written, in)) return column_of(in.rows, key.value());
    }
    return bind_form(written, in);
  });
}

expression binder::bind_form(const term& written, scope& in) {
  switch (written.what) {
  case term::kind::column: return bind_column(written, in);
  case term::kind::null: return constant(column_type::unknown);
  case term::kind::boolean: return boolean_constant(written.text == "true");
  case term::kind::number: return bind_number(written.text);
  case term::kind::string: return untyped_literal(written.text);
  case term::kind::operation: return bind_operation(written, in);
  case term::kind::function: return bind_function(written, in);
  case term::kind::cast: return bind_cast(written, in);
  case term::kind::case_of: return bind_case(written, in);
  case term::kind::between:
  case term::kind::between_symmetric: return bind_between(written, in);
  case term::kind::any:
  case term::kind::all: return bind_quantified(written, in);
  case term::kind::exists: return mark(in, bind_subquery(*written.subquery, in));
  case term::kind::array_query: return bind_array_query(written, in);
  case term::kind::grouping: return bind_grouping(written, in);
  case term::kind::scalar_query: {
    std::vector<expression> columns = bind_single_row(written, in);
    if (columns.size() != 1) fail(written.at, "subquery must return only one column");
    return std::move(columns.front());
  }
  case term::kind::star:
  case term::kind::row: break;
  }
  fail(written.at, "a row as a value is not supported outside a comparison; name its columns");
}

std::vector<expression> binder::bind_all(std::span<const term> terms, scope& in) {
  std::vector<expression> values;
  values.reserve(terms.size());
  for (const term& each : terms) values.push_back(bind(each, in));
  return values;
}

expression binder::bind_condition(const term& written, scope& in, const std::string& construct) {
  expression value = bind(written, in);
  if (!value.type.is(column_type::boolean) && !value.type.is(column_type::unknown)) {
    fail(written.at, fmt::format("argument of {} must be type boolean, not type {}", construct,
                                 to_string(value.type)));
  }
  return source_->blame(written.at, [&] { return convert(value, column_type::boolean); });
}

expression binder::bind_constant(const term& written, const data_type& type, const scope& around,
                                 const std::string& construct) {
  const bool varies = any_part(written, [](const term& part) {
    return part.what == term::kind::column || static_cast<bool>(part.subquery);
  });
  if (varies) fail(written.at, fmt::format("argument of {} must be a constant", construct));
  scope nothing{.level = around.level, .clause = construct};
  expression value = source_->blame(
      written.at, [&] { return convert(bind(written, nothing), type, coercion::assignment); });
  if (!value.is_constant()) {
    fail(written.at, fmt::format("argument of {} cannot be computed", construct));
  }
  return value;
}

expression binder::bind_number(const std::string& digits) const {
  std::int64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value);
  if (parsed.ec != std::errc{} || parsed.ptr != end) {
    return convert(untyped_literal(digits), column_type::numeric);
  }
  return integer_constant(value, std::in_range<std::int32_t>(value) ? column_type::int4
                                                                    : column_type::integer);
}

expression binder::bind_cast(const term& written, scope& in) {
  const type_name& type = *written.type;
  const term& operand = written.arguments.front();
  if (operand.is_operation("array") && type.type.is_array) {
    // The cast gives the elements their type, even if there are none.
    if (operand.arguments.empty()) return convert(untyped_literal("{}"), type.type);
    std::vector<expression> elements = bind_all(operand.arguments, in);
    for (expression& each : elements) {
      each = convert(std::move(each), type.type.element(), coercion::written);
    }
    return convert(apply("array", std::move(elements)), type.type, coercion::written);
  }
  if (type.last_field.empty()) return convert(bind(operand, in), type.type, coercion::written);

  expression value =
      convert(operand.what == term::kind::string ? untyped_literal(with_units(operand.text, type))
                                                 : bind(operand, in),
              type.type, coercion::written);
  if (type.last_field == "second") return value;
  return apply("date_trunc", {untyped_literal(type.last_field), std::move(value)});
}

expression binder::bind_function(const term& written, scope& in) {
  const std::string& name = written.text;
  const call_clauses& clauses = *written.clauses;
  if (clauses.over) fail(written.at, "window functions are not allowed in " + in.clause);
  if (is_aggregate(name)) return bind_aggregate(written, in);
  if (is_window_function(name)) {
    fail(written.at, clauses.within_group
                         ? fmt::format("{} WITHIN GROUP is not supported", name)
                         : fmt::format("window function {} requires an OVER clause", name));
  }
  if (returns_set(name)) {
    fail(written.at, "set-returning functions are not allowed in " + in.clause);
  }

  std::vector<expression> arguments = bind_all(written.arguments, in);
  const auto is_unknown = [&](const std::vector<std::string>& known) {
    return std::ranges::find(known, name) == known.end();
  };
  const auto type = find_type(name);
  const bool is_plain = clauses == call_clauses{};
  try {
    if (is_plain) {
      if (type && arguments.size() == 1) {
        return convert(std::move(arguments.front()), type.value(), coercion::written);
      }
      return apply(name, std::move(arguments));
    }
  } catch (const error&) {
    if (type || !is_unknown(function_names(catalog_.functions))) throw;
  }
  std::vector<std::string> known = function_names(catalog_.functions);
  if (!is_unknown(known)) fail(written.at, fmt::format("{} is not an aggregate function", name));
  if (depends_on_more_than_input(name)) {
    fail(written.at,
         fmt::format("{}() depends on more than the input, and is not supported", name));
  }
  for (std::string& each : aggregate_and_window_names()) known.push_back(std::move(each));
  fail(written.at, fmt::format("function {} does not exist{}", name, suggest(name, known)));
}

expression binder::bind_case(const term& written, scope& in) {
  const std::vector<term>& parts = written.arguments;
  const expression subject = with_type(bind(parts.front(), in));
  std::vector<expression> arguments;
  arguments.reserve(parts.size());
  for (std::size_t index = 1; index + 1 < parts.size(); index += 2) {
    arguments.push_back(source_->blame(parts[index].at, [&] {
      return apply("=", {copy_of(subject), bind(parts[index], in)});
    }));
    arguments.push_back(bind(parts[index + 1], in));
  }
  arguments.push_back(bind(parts.back(), in));
  return apply("case", std::move(arguments));
}

} // namespace weir::sql
