#include <weir/actors/expressions/expression.hpp>

#include <weir/actors/expressions/kernels/scalar_function.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/text/value_text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weir {
namespace {

std::string constant_as_sql(const expression& formula) {
  const cell value = formula.value();
  const data_type& type = formula.type;
  byte_buffer bytes;
  append_sql_text(value, {}, bytes);
  const std::string_view text = bytes.view();

  // A literal needs no cast if it reads back as its own type.
  const bool is_plain = type.is(column_type::boolean) || type.is(column_type::int4) ||
                        (type.is(column_type::integer) && text.size() > 11) ||
                        (type == column_type::numeric && text.find('.') != std::string_view::npos);
  if (is_plain && !value.is_null()) return std::string{text};
  std::string sql = "NULL";
  if (value.kind == cell_kind::integer) {
    sql = text;
  } else if (!value.is_null()) {
    sql = "'";
    for (const char byte : text) sql.append(byte == '\'' ? 2 : 1, byte);
    sql += '\'';
    if (type.is(column_type::text)) return sql;
  }
  return type.is(column_type::unknown) ? sql : fmt::format("{}::{}", sql, to_string(type));
}

/// What stands between two arguments, or after one; empty for a call with parentheses.
std::string_view operator_words(const expression& formula) {
  static const std::map<std::string_view, std::string_view> words{
      {"and", "AND"},         {"or", "OR"},           {"is_distinct", "IS DISTINCT FROM"},
      {"is_null", "IS NULL"}, {"is_true", "IS TRUE"}, {"is_false", "IS FALSE"},
      {"~~", "LIKE"},         {"!~~", "NOT LIKE"},    {"~~*", "ILIKE"},
      {"!~~*", "NOT ILIKE"},  {"not", "NOT"}};
  if (formula.what != expression::form::call) return {};
  if (const auto found = words.find(formula.text); found != words.end()) return found->second;
  return is_ascii_letter(formula.text.front()) ? std::string_view{}
                                               : std::string_view{formula.text};
}

class sql_printer {
public:
  explicit sql_printer(const schema& columns) : columns_{columns} {}

  void print(const expression& formula) {
    switch (formula.what) {
    case expression::form::column:
      text += formula.index < columns_.size() ? columns_[formula.index].name
                                              : fmt::format("#{}", formula.index);
      return;
    case expression::form::outer_column:
      text += fmt::format("outer{}.#{}", formula.depth, formula.index);
      return;
    case expression::form::constant: text += constant_as_sql(formula); return;
    case expression::form::call: return print_call(formula);
    }
  }

  std::string text;

private:
  void print_operand(const expression& formula) {
    const bool is_compound = !operator_words(formula).empty() || formula.calls("in");
    if (is_compound) text += '(';
    print(formula);
    if (is_compound) text += ')';
  }

  void print_list(const expression& formula, std::size_t first, std::string_view open,
                  std::string_view close) {
    text += open;
    const std::size_t end = formula.arguments.size() - (formula.function->takes_zone ? 1 : 0);
    for (std::size_t index = first; index < end; ++index) {
      if (index > first) text += ", ";
      print(formula.arguments[index]);
    }
    text += close;
  }

  void print_zone(const expression& formula, std::size_t place) {
    if (place >= formula.arguments.size()) return;
    const std::string_view zone = formula.arguments[place].value().bytes;
    if (zone != "UTC") text += fmt::format(" /* in {} */", zone);
  }

  void print_case(const std::vector<expression>& parts) {
    text += "CASE";
    for (std::size_t index = 0; index < parts.size(); ++index) {
      text += index % 2 == 1 ? " THEN " : index + 1 == parts.size() ? " ELSE " : " WHEN ";
      print(parts[index]);
    }
    text += " END";
  }

  void print_call(const expression& formula) {
    const std::vector<expression>& arguments = formula.arguments;
    if (const std::string_view words = operator_words(formula); !words.empty()) {
      const bool follows = words.starts_with("IS");
      if (arguments.size() == 1 && !follows) text += fmt::format("{} ", words);
      // After the two operands of a sign comes only the session's zone.
      const std::size_t operands = is_ascii_letter(words.front()) ? arguments.size() : 2;
      for (std::size_t index = 0; index < std::min(operands, arguments.size()); ++index) {
        if (index > 0) text += fmt::format(" {} ", words);
        print_operand(arguments[index]);
      }
      print_zone(formula, operands);
      if (arguments.size() == 1 && follows) text += fmt::format(" {}", words);
    } else if (formula.calls("cast")) {
      print_operand(arguments.front());
      text += fmt::format("::{}", to_string(formula.type));
      print_zone(formula, 1);
    } else if (formula.calls("case")) {
      print_case(arguments);
    } else if (formula.calls("in")) {
      print_operand(arguments.front());
      print_list(formula, 1, " IN (", ")");
    } else if (formula.calls("array")) {
      print_list(formula, 0, "ARRAY[", "]");
    } else if (formula.calls("subscript")) {
      print_operand(arguments.front());
      print_list(formula, 1, "[", "]");
    } else {
      text += formula.text;
      print_list(formula, 0, "(", ")");
      if (formula.function->takes_zone) print_zone(formula, arguments.size() - 1);
    }
  }

  const schema& columns_;
};

} // namespace

std::string to_string(const expression& formula, const schema& columns) {
  sql_printer printer{columns};
  printer.print(formula);
  return std::move(printer.text);
}

} // namespace weir
