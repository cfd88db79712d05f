#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir::sql {

std::vector<expression> binder::bind_row(const term& written, scope& in) {
  constexpr std::size_t widest = 100;
  if (written.what == term::kind::scalar_query && !in.find_computed(written)) {
    std::vector<expression> columns = bind_single_row(written, in);
    if (columns.empty() || columns.size() > widest) {
      fail(written.at, "subquery must return only one column");
    }
    return columns;
  }
  if (written.what != term::kind::row) return bind_all({&written, 1}, in);
  if (written.arguments.empty() || written.arguments.size() > widest) {
    fail(written.at, fmt::format("a row must have from 1 to {} entries", widest));
  }
  return bind_all(written.arguments, in);
}

expression binder::joined_by(std::string_view connective, std::vector<expression> parts) const {
  return parts.size() == 1 ? std::move(parts.front()) : apply(connective, std::move(parts));
}

expression binder::compare(const std::string& sign, const std::vector<expression>& left,
                           const std::vector<expression>& right) {
  if (left.size() != right.size()) {
    throw error{errc::invalid_job, "unequal number of entries in row expressions"};
  }
  const auto pair = [&](std::string_view name, std::size_t index) {
    return apply(name, {copy_of(left[index]), copy_of(right[index])});
  };
  if (left.size() == 1) return pair(sign, 0);

  if (sign == "=" || sign == "<>" || sign == "is_distinct") {
    std::vector<expression> parts;
    parts.reserve(left.size());
    for (std::size_t index = 0; index < left.size(); ++index) parts.push_back(pair(sign, index));
    return apply(sign == "=" ? "and" : "or", std::move(parts));
  }
  if (sign != "<" && sign != "<=" && sign != ">" && sign != ">=") {
    throw error{errc::invalid_job, fmt::format("operator {} does not compare rows", sign)};
  }
  // The first pair that is not equal decides.
  expression rest = pair(sign, left.size() - 1);
  for (std::size_t index = left.size() - 1; index-- > 0;) {
    expression tied = apply("and", {pair("=", index), std::move(rest)});
    rest = apply("or", {pair(sign.substr(0, 1), index), std::move(tied)});
  }
  return rest;
}

expression binder::bind_operation(const term& written, scope& in) {
  const std::string& name = written.text;
  const std::vector<term>& operands = written.arguments;
  const bool on_rows = !operands.empty() && operands.front().what == term::kind::row;
  std::vector<expression> parts;

  if (name == "and" || name == "or" || name == "not") {
    const std::string construct = name == "and" ? "AND" : name == "or" ? "OR" : "NOT";
    for (const term& each : operands) parts.push_back(bind_condition(each, in, construct));
    return apply(name, std::move(parts));
  }
  if (name == "is_null" || name == "is_not_null") {
    // Of a row, each asks about all entries, so one is not the negation of the other.
    parts = on_rows ? bind_row(operands.front(), in) : bind_all(operands, in);
    for (expression& each : parts) {
      each = apply("is_null", {with_type(std::move(each))});
      if (name == "is_not_null") each = apply("not", {std::move(each)});
    }
    return joined_by("and", std::move(parts));
  }
  if (on_rows && (name == "in" || operands.size() == 2)) {
    const std::vector<expression> left = bind_row(operands.front(), in);
    for (const term& each : std::span{operands}.subspan(1)) {
      if (each.what != term::kind::row && each.what != term::kind::scalar_query) {
        fail(each.at, "a row can only be compared with a row or a subquery");
      }
      parts.push_back(compare(name == "in" ? "=" : name, left, bind_row(each, in)));
    }
    return joined_by("or", std::move(parts));
  }
  if (name == "array" && operands.empty()) {
    fail(written.at, "cannot determine type of empty array; cast it, as in ARRAY[]::integer[]");
  }
  return apply(name, bind_all(operands, in));
}

expression binder::bind_between(const term& written, scope& in) {
  const bool on_rows = written.arguments.front().what == term::kind::row;
  const auto operand = [&](std::size_t index) {
    const term& part = written.arguments[index];
    return on_rows ? bind_row(part, in) : bind_all({&part, 1}, in);
  };
  const std::vector<expression> value = operand(0);
  const std::vector<expression> first = operand(1);
  const std::vector<expression> second = operand(2);
  const auto within = [&](const std::vector<expression>& low, const std::vector<expression>& high) {
    return apply("and", {compare(">=", value, low), compare("<=", value, high)});
  };
  if (written.what == term::kind::between) return within(first, second);
  return apply("or", {within(first, second), within(second, first)});
}

} // namespace weir::sql
