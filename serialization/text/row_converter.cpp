#include <weir/serialization/text/row_converter.hpp>

#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace weir {
namespace {

// Each of these writes a cell and returns nothing, or else says what is wrong with the text.

std::string put_integer(std::string_view text, const column& target, row_writer to) {
  using enum scaled_decimal::outcome;
  const scaled_decimal number = read_decimal(trimmed(text), 0);
  if (number.status == not_a_number || number.status == truncated) {
    return excerpt(text) + " is not a whole number";
  }
  if (number.status == out_of_range || number.value < target.least || number.value > target.most) {
    return fmt::format("{} is outside the range of its type, {} to {}", excerpt(text), target.least,
                       target.most);
  }
  to.integer(number.value);
  return {};
}

std::string put_real(std::string_view text, row_writer to) {
  std::string_view digits = trimmed(text);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  double value = 0;
  const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (read.ec == std::errc::result_out_of_range) {
    return excerpt(text) + " is outside the range of a double";
  }
  if (read.ec != std::errc{} || read.ptr != digits.data() + digits.size()) {
    return excerpt(text) + " is not a number such as -1234.5";
  }
  to.real(value);
  return {};
}

std::string put_boolean(std::string_view text, row_writer to) {
  const std::string word = folded(text);
  const bool yes = word == "true" || word == "1" || word == "t" || word == "yes";
  if (!yes && word != "false" && word != "0" && word != "f" && word != "no") {
    return excerpt(text) + " is neither true nor false";
  }
  to.json(yes ? "true" : "false");
  return {};
}

std::string put_time(std::string_view text, const time_parser& times, row_writer to) {
  timestamp time;
  if (!times.parse(text, time)) return times.explain(text);
  to.time(time);
  return {};
}

} // namespace

row_converter::row_converter(row_format format, std::vector<std::string> nulls)
    : format_{std::move(format)}, nulls_{std::move(nulls)}, times_{format_.times} {
  // A field of the same size as a spelling of null needs a closer look.
  std::uint32_t sizes = ~1U;
  for (const std::string& spelling : nulls_) {
    if (spelling.size() < short_cell) sizes &= ~(1U << spelling.size());
  }
  for (const column& each : format_.columns) {
    const bool any = each.type == column_type::any;
    const bool counts = each.type == column_type::integer && each.least <= 0 && each.most >= 0;
    rules_.push_back({.copied_text = any || each.type == column_type::text ? sizes : 0,
                      .copied_json = any ? sizes : 0,
                      .digits = counts ? sizes : 0,
                      .nullable = !each.required && !is_key(rules_.size()),
                      .most = static_cast<std::uint64_t>(each.most)});
  }
  if (const auto index = format_.time_column) {
    rules_[*index].is_event_time = format_.columns[*index].type == column_type::time;
  }
}

row_converter::tag_table row_converter::verbatim_tags() const {
  tag_table tags;
  tags.fill(needs_conversion);
  for (std::size_t size = 0; size < detail::long_cell; ++size) {
    const bool taken = std::all_of(rules_.begin(), rules_.end(), [&](const rule& how) {
      return size == 0 ? how.nullable : (how.copied_text >> size & 1U) != 0;
    });
    std::array<char, detail::longest_cell_header> header{};
    detail::put_cell_header(header.data(), size == 0 ? cell_kind::null : cell_kind::text, size);
    if (taken) tags[size] = static_cast<std::uint8_t>(header[0]);
  }
  return tags;
}

bool row_converter::is_key(std::size_t index) const {
  return std::find(format_.key.begin(), format_.key.end(), index) != format_.key.end();
}

bool row_converter::put_any(std::size_t index, cell value, bool is_deletion, batch_builder& into) {
  const column& target = format_.columns[index];
  row_writer row = into.row();
  if (is_null(value)) {
    if (is_key(index)) return refuse(index, "there is no value, and a key needs one", into);
    if (!target.required || is_deletion) {
      row.null();
      return true;
    }
    if (target.type != column_type::text) {
      return refuse(index, "there is no value; make the field a std::optional to allow that", into);
    }
    // A `std::string` shows a null as empty. Left null, it would be another key than it looks.
    value.bytes = {};
  }
  std::string cause;
  switch (target.type.id) {
  default: break;
  case column_type::any: row.add(value); break;
  case column_type::text: row.text(value.bytes); break;
  case column_type::integer: cause = put_integer(value.bytes, target, row); break;
  case column_type::real: cause = put_real(value.bytes, row); break;
  case column_type::boolean: cause = put_boolean(value.bytes, row); break;
  case column_type::time: cause = put_time(value.bytes, times_, row); break;
  }
  return cause.empty() || refuse(index, cause, into);
}

bool row_converter::refuse_time(cell value, batch_builder& into) {
  return refuse(format_.time_column.value_or(0),
                is_null(value) ? "there is no value, and every row needs its event time"
                               : times_.explain(value.bytes),
                into);
}

bool row_converter::refuse(std::size_t index, std::string_view cause, batch_builder& into) {
  into.discard_row();
  problem_ = fmt::format("column '{}': {}", format_.columns[index].name, cause);
  return false;
}

} // namespace weir
