#include <weir/runtime/frontends/job_file/row_filter.hpp>

#include <weir/runtime/logical/input_rules.hpp>
#include <weir/runtime/logical/time_formats.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/order.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

bool satisfies(std::weak_ordering order, comparison test) {
  switch (test) {
  case comparison::not_equal: return std::is_neq(order);
  case comparison::less: return std::is_lt(order);
  case comparison::at_most: return std::is_lteq(order);
  case comparison::greater: return std::is_gt(order);
  case comparison::at_least: return std::is_gteq(order);
  default: return std::is_eq(order);
  }
}

std::string text_of_operand(const filter_operand& operand) {
  if (const auto* word = std::get_if<std::string>(&operand)) return *word;
  if (const auto* truth = std::get_if<bool>(&operand)) return *truth ? "true" : "false";
  return std::get<decimal>(operand).to_string();
}

/// One condition, with its operands in the form in which cells are compared with them.
class bound_condition {
public:
  bound_condition(std::string filter, const logical::relation& from, filter_condition condition)
      : filter_{std::move(filter)}, condition_{std::move(condition)},
        tests_sign_{condition_.column == op_column && names_mark(from, op_column)} {
    if (tests_sign_) {
      plain_ = condition_.operands;
      takes_text_ = true;
      return;
    }
    column_ = columns_named(from, std::span{&condition_.column, 1})[0];
    const std::vector<time_format> formats = logical::time_formats_of(from, condition_.column);
    const data_type& type = from->columns[column_].type;
    for (const filter_operand& operand : condition_.operands) {
      if (type != column_type::any) {
        bind_typed(operand, type, formats.empty() ? time_format{} : formats.front());
      } else if (const auto* word = std::get_if<std::string>(&operand); word && !formats.empty()) {
        bind_time(*word, formats);
      } else {
        plain_.push_back(operand);
        takes_text_ = takes_text_ || word != nullptr;
      }
    }
  }

  [[nodiscard]] bool holds(const record& row, byte_buffer& scratch) const {
    const cell value =
        tests_sign_ ? cell{cell_kind::text, row.count < 0 ? "-" : "+"} : row.row()[column_];
    if (value.is_null()) return condition_.test == comparison::is_null;
    const auto fits = [this](std::weak_ordering order) {
      return satisfies(order, condition_.test);
    };
    for (const std::string& operand : cells_) {
      if (fits(compare(value, row_view{operand}[0]))) return true;
    }
    if (!times_.empty()) {
      const timestamp time = time_of(value, scratch);
      if (std::ranges::any_of(times_, [&](timestamp each) { return fits(time <=> each); })) {
        return true;
      }
    }
    std::optional<decimal> number;
    for (const filter_operand& operand : plain_) {
      if (const auto* word = std::get_if<std::string>(&operand)) {
        if (fits(text_of(value, scratch) <=> std::string_view{*word})) return true;
      } else if (const auto* truth = std::get_if<bool>(&operand)) {
        const std::optional<bool> spelled = spelled_boolean(text_of(value, scratch));
        if (!spelled && !takes_text_) refuse(value, "neither true nor false");
        if (spelled && fits(*spelled <=> *truth)) return true;
      } else {
        if (!number) number = number_of(value, scratch);
        if (!number && !takes_text_) refuse(value, "not a number");
        if (number && fits(*number <=> std::get<decimal>(operand))) return true;
      }
    }
    return condition_.test == comparison::not_null;
  }

private:
  void bind_typed(const filter_operand& operand, data_type type, const time_format& times) {
    const bool is_exact = type.is(column_type::int2) || type.is(column_type::int4) ||
                          type.is(column_type::integer) || type.is(column_type::numeric);
    if (is_exact && std::holds_alternative<decimal>(operand)) return plain_.push_back(operand);
    const std::string text = text_of_operand(operand);
    if ((type.is(column_type::text) || type.is(column_type::varchar)) &&
        !std::holds_alternative<std::string>(operand)) {
      refuse_operand(fmt::format("it is declared as text, so put {} in quotes", text));
    }
    // The operand must not be rounded or cut to fit the column.
    type.precision = -1;
    type.scale = 0;
    const std::string padded = text + std::string(text_padding, ' ');
    cell_converter converter{times, {.decimal = '.'}};
    byte_buffer bytes;
    if (!converter.convert({cell_kind::text, {padded.data(), text.size()}}, {"", type}, {}, false,
                           bytes)) {
      refuse_operand(converter.reason());
    }
    cells_.emplace_back(bytes.view());
  }

  void bind_time(const std::string& text, const std::vector<time_format>& formats) {
    const time_format& first = formats.front();
    for (const time_format& other : formats) {
      if (other.unit != first.unit || other.pattern != first.pattern ||
          other.timezone != first.timezone) {
        refuse_operand("its sources write their times in different ways; declare it as "
                       "timestamptz in the `types` of each");
      }
    }
    parsers_ = {time_parser{first}, time_parser{{.timezone = first.timezone}}};
    const std::string padded = text + std::string(text_padding, ' ');
    const std::optional<timestamp> time = parse_time({padded.data(), text.size()});
    if (!time) {
      refuse_operand(excerpt(text) + " is not a time; write one such as \"2024-03-01T09:00:00Z\"");
    }
    times_.push_back(time.value());
  }

  [[nodiscard]] std::optional<timestamp> parse_time(std::string_view padded) const {
    timestamp time;
    for (const time_parser& parser : parsers_) {
      if (parser.parse(padded, time)) return time;
    }
    return std::nullopt;
  }

  [[nodiscard]] timestamp time_of(cell value, byte_buffer& scratch) const {
    if (const std::optional<timestamp> time = event_time_of(value)) return *time;
    scratch.clear();
    append_text(value, scratch);
    std::memset(scratch.room(text_padding), ' ', text_padding);
    const std::optional<timestamp> time = parse_time(scratch.view());
    if (!time) refuse(value, "not a time");
    return time.value();
  }

  static std::string_view text_of(cell value, byte_buffer& scratch) {
    if (value.is_textual()) return value.bytes;
    scratch.clear();
    append_text(value, scratch);
    return scratch.view();
  }

  static std::optional<decimal> number_of(cell value, byte_buffer& scratch) {
    if (value.kind == cell_kind::integer) return decimal{value.integer()};
    if (value.kind == cell_kind::numeric) return numeric_of(value);
    return decimal::parse(text_of(value, scratch));
  }

  [[noreturn]] void refuse_operand(const std::string& why) const {
    throw error{errc::invalid_job,
                fmt::format("column '{}' cannot be compared so: {}", condition_.column, why)};
  }

  /// Sources check their own cells, so this is left for those that an operator has made.
  [[noreturn]] void refuse(cell value, std::string_view what) const {
    throw error{errc::bad_input,
                fmt::format("filter '{}': column '{}' holds {}, which is {}", filter_,
                            condition_.column, excerpt(to_string(value)), what)};
  }

  std::string filter_;
  filter_condition condition_;

  /// It is on the `_op` of a changelog, which stands for the sign of the count.
  bool tests_sign_;
  std::size_t column_ = 0;

  std::vector<filter_operand> plain_;

  /// Each is a row of one cell, of the column's declared type.
  std::vector<std::string> cells_;
  std::vector<timestamp> times_;
  std::vector<time_parser> parsers_;

  /// Some operand is text, so not every cell need be a number or a boolean.
  bool takes_text_ = false;
};

struct row_filter {
  std::vector<bound_condition> conditions;

  void operator()(std::span<const record> rows, std::span<char> stays) const {
    byte_buffer scratch;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const auto holds = [&](const bound_condition& each) {
        return each.holds(rows[index], scratch);
      };
      stays[index] = std::ranges::all_of(conditions, holds) ? 1 : 0;
    }
  }
};

std::string text_of_condition(const filter_condition& condition) {
  std::vector<std::string> operands;
  operands.reserve(condition.operands.size());
  for (const filter_operand& each : condition.operands) {
    const std::string text = text_of_operand(each);
    operands.push_back(std::holds_alternative<std::string>(each) ? '"' + text + '"' : text);
  }
  return fmt::format("{} {}{}{}", condition.column,
                     comparison_signs.at(static_cast<std::size_t>(condition.test)),
                     operands.empty() ? "" : " ", fmt::join(operands, ", "));
}

} // namespace

column_use filter_condition::use() const {
  const auto all_are = [this]<class Kind>(Kind /*unused*/) {
    return !operands.empty() && std::ranges::all_of(operands, [](const filter_operand& each) {
      return std::holds_alternative<Kind>(each);
    });
  };
  return {.needed = true, .number = all_are(decimal{}), .boolean = all_are(bool{})};
}

logical::predicate predicate_of(const std::string& name, const logical::relation& from,
                                std::vector<filter_condition> conditions) {
  row_filter filter;
  std::vector<std::string> texts;
  for (filter_condition& condition : conditions) {
    texts.push_back(text_of_condition(condition));
    filter.conditions.emplace_back(name, from, std::move(condition));
  }
  return {std::move(filter), fmt::format("{}", fmt::join(texts, " and "))};
}

} // namespace weir
