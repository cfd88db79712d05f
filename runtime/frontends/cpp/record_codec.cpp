#include <weir/runtime/frontends/cpp/record_codec.hpp>

#include <weir/runtime/frontends/cpp/container_codec.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/key.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace weir::detail {
namespace {

[[noreturn]] void refuse_cell(cell value, const std::string& wanted) {
  constexpr std::size_t longest_shown = 80;
  throw error{errc::bad_input, "a field that takes " + wanted + " cannot hold '" +
                                   to_string(value).substr(0, longest_shown) + "'"};
}

template <class Number>
std::optional<Number> number_in(cell value) {
  if (!value.is_textual()) return std::nullopt;
  Number number{};
  const char* end = value.bytes.data() + value.bytes.size();
  const auto parsed = std::from_chars(value.bytes.data(), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
  return number;
}

} // namespace

std::int64_t to_integer(cell value, std::int64_t least, std::int64_t most) {
  const auto number = number_in<std::int64_t>(value);
  if (number && *number >= least && *number <= most) return *number;
  refuse_cell(value,
              "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
}

std::uint64_t to_unsigned(cell value) {
  if (const auto number = number_in<std::uint64_t>(value)) return *number;
  refuse_cell(value, "a whole number without a sign");
}

double to_real(cell value) {
  if (value.kind == cell_kind::integer) return static_cast<double>(value.integer());
  if (const auto number = number_in<double>(value)) return *number;
  refuse_cell(value, "a number");
}

timestamp to_time(cell value) {
  if (value.kind != cell_kind::time) refuse_cell(value, "a time");
  return value.time();
}

bool to_boolean(cell value) {
  if (value.bytes == "true") return true;
  if (value.bytes != "false") refuse_cell(value, "true or false");
  return false;
}

row_view to_nested_row(cell value) {
  if (value.kind != cell_kind::text || !is_valid_row(value.bytes)) refuse_cell(value, "a vector");
  return row_view{value.bytes};
}

std::vector<std::int64_t> layout_marks(void (*describe)(const std::string&, schema&)) {
  schema columns;
  describe({}, columns);
  std::vector<std::int64_t> marks{0};
  byte_buffer layout;
  for (const column& each : columns) {
    layout.clear();
    row_writer{layout}
        .integer(marks.back())
        .text(each.name)
        .integer(static_cast<int>(each.type.id));
    marks.push_back(hash_key(row_view{layout.view()}, key_columns{0, 1, 2}) >> 1U);
  }
  return marks;
}

void check_layout_mark(cell stored, const std::vector<std::int64_t>& marks) {
  if (stored.kind != cell_kind::integer) refuse_cell(stored, "a vector");
  if (std::find(marks.rbegin(), marks.rend(), stored.integer()) != marks.rend()) return;
  throw error{errc::incompatible_state,
              "a stored vector has elements with other fields; a struct in a vector may gain "
              "fields only at its end. Undo the change, or drop the state with --reset-state"};
}

std::string unit_representation(std::intmax_t seconds, std::intmax_t divisor) {
  return fmt::format("{}/{} s", seconds, divisor);
}

std::string enum_representation(std::vector<std::pair<std::int64_t, std::string>> enumerators) {
  std::sort(enumerators.begin(), enumerators.end());
  std::string text = "enum";
  for (const auto& [number, name] : enumerators) text += fmt::format(" {}={};", name, number);
  return text;
}

std::string elements_representation(void (*describe)(const std::string&, schema&)) {
  schema columns;
  describe({}, columns);
  std::string text;
  for (const column& each : columns) {
    // Left open, so that the elements of a last field may gain fields in turn.
    text +=
        fmt::format("({}:{}:{}", each.name, static_cast<int>(each.type.id), each.representation);
  }
  return text;
}

void set_fallbacks(row_view defaults, schema& columns) {
  cell_reader cells = defaults.cells();
  for (column& each : columns) {
    const std::string_view rest = cells.rest();
    if (!cells.next().is_null()) each.fallback = rest.substr(0, rest.size() - cells.rest().size());
  }
}

void write_huge(std::uint64_t value, byte_buffer& to) {
  std::array<char, std::numeric_limits<std::uint64_t>::digits10 + 1> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  row_writer{to}.json({digits.cbegin(), end});
}

std::size_t open_cell(byte_buffer& to) {
  const std::size_t start = to.size();
  to.grow_to(to.room(longest_cell_header) + longest_cell_header);
  return start;
}

void close_cell(std::size_t start, byte_buffer& to) {
  const char* written = to.data() + start + longest_cell_header;
  const std::size_t size = to.size() - start - longest_cell_header;
  char* payload = put_cell_header(to.data() + start, cell_kind::text, size);
  if (payload != written) std::memmove(payload, written, size);
  to.grow_to(payload + size);
}

std::string nested_name(const std::string& outer, const std::string& inner) {
  return outer.empty() ? inner : outer + "." + inner;
}

} // namespace weir::detail
