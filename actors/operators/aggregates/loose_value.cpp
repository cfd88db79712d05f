#include <weir/actors/operators/aggregates/loose_value.hpp>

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

} // namespace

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
  if (std::optional<decimal> number = number_in(value))
    return {.is = loose_value::reading::number, .number = std::move(*number)};
  timestamp time;
  if (!value.is_textual() || !times_.parse(value.bytes, time)) return {.spelled = value};
  return {.is = loose_value::reading::time, .time = time, .spelled = value};
}

void refuse_operand(const std::string& column, cell value, std::string_view wanted) {
  throw error{errc::bad_input,
              fmt::format("column '{}' holds '{:.200}', which is not {}; if that stands for no "
                          "value, list it in the source's 'null'",
                          column, value.bytes, wanted)};
}

} // namespace weir
