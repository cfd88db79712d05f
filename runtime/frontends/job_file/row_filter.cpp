#include <weir/runtime/frontends/job_file/row_filter.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/format.h>

namespace weir {
namespace {

bool satisfies(std::strong_ordering order, comparison test) {
  switch (test) {
  case comparison::not_equal: return std::is_neq(order);
  case comparison::less: return std::is_lt(order);
  case comparison::at_most: return std::is_lteq(order);
  case comparison::greater: return std::is_gt(order);
  case comparison::at_least: return std::is_gteq(order);
  default: return std::is_eq(order);
  }
}

struct row_filter {
  std::string name;
  std::vector<filter_condition> conditions;

  /// One for each condition.
  std::vector<std::size_t> columns;

  void operator()(std::span<const record> rows, std::span<char> stays) const {
    byte_buffer scratch;
    for (std::size_t index = 0; index < rows.size(); ++index)
      stays[index] = passes(rows[index].row(), scratch) ? 1 : 0;
  }

  bool passes(row_view row, byte_buffer& scratch) const {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (!holds(conditions[index], row[columns[index]], scratch)) return false;
    }
    return true;
  }

  bool holds(const filter_condition& condition, cell value, byte_buffer& scratch) const {
    if (value.is_null()) return condition.test == comparison::is_null;
    std::string_view text = value.bytes;
    if (!value.is_textual()) {
      scratch.clear();
      append_text(value, scratch);
      text = scratch.view();
    }

    std::optional<decimal> number;
    for (const filter_operand& operand : condition.operands) {
      if (const auto* word = std::get_if<std::string>(&operand)) {
        if (satisfies(text <=> std::string_view{*word}, condition.test)) return true;
        continue;
      }
      if (!number) number = decimal::parse(text);
      if (!number) refuse(condition, text);
      if (satisfies(*number <=> std::get<decimal>(operand), condition.test)) return true;
    }
    return condition.test == comparison::not_null;
  }

  [[noreturn]] void refuse(const filter_condition& condition, std::string_view text) const {
    throw error{errc::bad_input,
                fmt::format("filter '{}': column '{}' holds '{:.80}', which is not a number; if it "
                            "means no value, list it under `null` in its source",
                            name, condition.column, text)};
  }
};

std::string text_of_condition(const filter_condition& condition) {
  std::vector<std::string> operands;
  operands.reserve(condition.operands.size());
  for (const filter_operand& each : condition.operands) {
    const auto* word = std::get_if<std::string>(&each);
    operands.push_back(word != nullptr ? '"' + *word + '"' : std::get<decimal>(each).to_string());
  }
  return fmt::format("{} {}{}{}", condition.column,
                     comparison_signs.at(static_cast<std::size_t>(condition.test)),
                     operands.empty() ? "" : " ", fmt::join(operands, ", "));
}

} // namespace

logical::predicate predicate_of(const std::string& name, const logical::relation& from,
                                std::vector<filter_condition> conditions) {
  row_filter filter{.name = name, .conditions = std::move(conditions)};
  std::vector<std::string> texts;
  for (const filter_condition& condition : filter.conditions) {
    filter.columns.push_back(columns_named(from, std::span{&condition.column, 1})[0]);
    texts.push_back(text_of_condition(condition));
  }
  return {std::move(filter), fmt::format("{}", fmt::join(texts, " and "))};
}

} // namespace weir
