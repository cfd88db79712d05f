#include <weir/actors/operators/aggregates/loose_value.hpp>

#include <weir/actors/operators/aggregates/call_family.hpp>
#include <weir/actors/operators/aggregates/cell_counts.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/values.hpp>

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

namespace weir {
namespace {

template <class Float>
std::optional<decimal> shortest_decimal(Float value) {
  if (!std::isfinite(value)) return decimal::from_double(value);
  std::array<char, 32> text{};
  return decimal::parse({text.begin(), std::to_chars(text.begin(), text.end(), value).ptr});
}

/// Numbers in a unit sort as their times do, and ISO 8601 in UTC is always read.
bool needs_parser(const time_format& format) {
  return !format.unit && !(format.pattern.empty() && format.timezone.empty());
}

} // namespace

loose_reader::loose_reader(std::span<const time_format> formats) {
  for (const time_format& each : formats) {
    if (needs_parser(each)) own_.emplace_back(each);
  }
}

bool loose_value::operator<(const loose_value& other) const {
  if (is != other.is) return is < other.is;
  if (is == reading::number) return number < other.number;
  return time != other.time ? time < other.time
                            : std::is_lt(compare_content(spelled, other.spelled));
}

void loose_value::write(byte_buffer& to) const {
  if (is != reading::number) {
    row_writer{to}.add(spelled);
    return;
  }
  const std::size_t start = begin_cell(to);
  number.trimmed().append_to(to);
  end_cell(start, number.is_finite() ? cell_kind::json : cell_kind::text, to);
}

std::optional<decimal> loose_reader::number_in(cell value) {
  if (value.is_textual()) return decimal::parse(value.bytes);
  switch (value.kind) {
  case cell_kind::integer: return decimal{value.integer()};
  case cell_kind::numeric: return numeric_of(value);
  case cell_kind::real: return shortest_decimal(value.real());
  default:
    return has_tag(value, column_type::float4) ? shortest_decimal(float4_of(value)) : std::nullopt;
  }
}

loose_value loose_reader::read(cell value) const {
  loose_value found{.is = loose_value::reading::time, .spelled = value};
  for (const time_parser& each : own_) {
    if (value.is_textual() && each.parse(value.bytes, found.time)) return found;
  }
  if (std::optional<decimal> number = number_in(value))
    return {.is = loose_value::reading::number, .number = std::move(*number)};
  if (value.is_textual() && iso_.parse(value.bytes, found.time)) return found;
  return {.spelled = value};
}

void set_time_formats(aggregate_call& call, std::span<const time_format> formats) {
  if (!is_plain(call) || family_of(call) != call_family::extreme) return;
  for (const time_format& each : formats) {
    if (!needs_parser(each)) continue;
    call.constants.push_back(constant(column_type::text, {cell_kind::text, each.pattern}));
    call.constants.push_back(constant(column_type::text, {cell_kind::text, each.timezone}));
  }
}

std::vector<time_format> time_formats_in(const aggregate_call& call) {
  std::vector<time_format> formats;
  for (std::size_t index = 0; is_plain(call) && index + 1 < call.constants.size(); index += 2) {
    formats.push_back({.pattern = std::string{call.constants[index].value().bytes},
                       .timezone = std::string{call.constants[index + 1].value().bytes}});
  }
  return formats;
}

void refuse_operand(const std::string& column, cell value, std::string_view wanted) {
  throw error{errc::bad_input,
              fmt::format("column '{}' holds '{:.200}', which is not {}; if that stands for no "
                          "value, list it in the source's 'null'",
                          column, value.bytes, wanted)};
}

} // namespace weir
