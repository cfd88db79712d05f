#include <weir/serialization/text/value_text.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace weir {
namespace {

/// Whether `text` is exactly halfway between `value` and one of its neighbours.
template <class Real>
bool is_halfway(std::string_view text, Real value) {
  for (const Real toward : {Real(0), 2 * value}) {
    const long double middle =
        (static_cast<long double>(value) + std::nextafter(value, toward)) / 2;
    // Below 2^24 or 2^53 the middle ends in a half, which must not round to the value itself.
    if (decimal::parse(fmt::format("{:.1f}", middle)) == decimal::parse(text)) return true;
  }
  return false;
}

/// The fewest digits that read back as the value; an exponent only if it is very small or large.
template <class Real>
void append_sql_real(Real value, byte_buffer& to) {
  if (std::isnan(value)) return to.append("NaN");
  if (std::isinf(value)) return to.append(value < 0 ? "-Infinity" : "Infinity");
  constexpr std::size_t longest = 32;
  constexpr Real large = std::is_same_v<Real, float> ? Real(1e6) : Real(1e15);
  const bool is_plain = value == 0 || (std::abs(value) >= Real(1e-4) && std::abs(value) < large);
  const auto form = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  char* start = to.room(longest);
  char* end = std::to_chars(start, start + longest, value, form).ptr;
  // PostgreSQL adds digits to a text that reads back only by the rule for ties. Only whole numbers
  // of these sizes can have one.
  constexpr auto first_sparse =
      static_cast<Real>(std::uint64_t{1} << std::numeric_limits<Real>::digits);
  if (std::abs(value) >= first_sparse && std::abs(double{value}) < 1e41) {
    auto places = static_cast<int>(std::string_view{start, end}.find('e')) - (value < 0 ? 2 : 1);
    for (places = std::max(places, 1); is_halfway({start, end}, value); ++places)
      end = std::to_chars(start, start + longest, value, form, places).ptr;
  }
  to.grow_to(end);
}

/// Puts what was appended from `start` on in quotes, if an array's reader needs them.
void quote_element(std::size_t start, byte_buffer& to) {
  const std::string_view text = to.view().substr(start);
  if (!text.empty() && !equal_ignoring_case(text, "null") &&
      text.find_first_of("{},\"\\ \t\n\r\v\f") == std::string_view::npos)
    return;
  const std::string plain{text};
  to.truncate(start);
  to.push_back('"');
  for (const char byte : plain) {
    if (byte == '"' || byte == '\\') to.push_back('\\');
    to.push_back(byte);
  }
  to.push_back('"');
}

void append_styled(cell value, const zone_rules& zone, timestamp_style style, byte_buffer& to);

void append_array(cell array, const zone_rules& zone, timestamp_style style, byte_buffer& to) {
  to.push_back('{');
  for (cell_reader elements = elements_of(array).cells(); !elements.done();) {
    const cell element = elements.next();
    if (element.is_null()) {
      to.append("NULL");
    } else if (element.kind == cell_kind::json) {
      to.push_back(boolean_of(element) ? 't' : 'f');
    } else {
      const std::size_t start = to.size();
      append_styled(element, zone, style, to);
      quote_element(start, to);
    }
    if (!elements.done()) to.push_back(',');
  }
  to.push_back('}');
}

void append_styled(cell value, const zone_rules& zone, timestamp_style style, byte_buffer& to) {
  if (value.kind == cell_kind::real) return append_sql_real(value.real(), to);
  if (value.kind != cell_kind::tagged) return append_text(value, to);
  if (tag_of(value) == array_tag) return append_array(value, zone, style, to);
  switch (tag_of(value)) {
  case column_type::timestamptz: return append_timestamp(micros_of(value), &zone, style, to);
  case column_type::timestamp: return append_timestamp(micros_of(value), nullptr, style, to);
  case column_type::date: return append_date(date_of(value), to);
  case column_type::interval: return append_interval(interval_of(value), to);
  case column_type::float4: return append_sql_real(float4_of(value), to);
  case column_type::bytea:
    to.append("\\x");
    for (const char byte : tagged_bytes(value)) {
      to.push_back(hex_digits[static_cast<unsigned char>(byte) / 16]);
      to.push_back(hex_digits[static_cast<unsigned char>(byte) % 16]);
    }
    return;
  default: return to.append(tagged_bytes(value));
  }
}

bool is_json_number(cell value) {
  if (value.kind == cell_kind::real) return std::isfinite(value.real());
  if (value.kind == cell_kind::numeric) return numeric_of(value).is_finite();
  return value.kind == cell_kind::integer ||
         (has_tag(value, column_type::float4) && std::isfinite(float4_of(value)));
}

void append_styled_json(cell value, const zone_rules& zone, timestamp_style style,
                        byte_buffer& to) {
  const bool is_jsonb = style == timestamp_style::json;
  if (value.is_null()) return to.append("null");
  if (value.kind == cell_kind::text) {
    return is_utf8(value.bytes) ? quote_jsonb(value.bytes, to)
                                : quote_jsonb(repaired_utf8(value.bytes), to);
  }
  if (has_tag(value, column_type::jsonb)) return to.append(tagged_bytes(value));
  if (has_tag(value, array_tag)) {
    to.push_back('[');
    for (cell_reader elements = elements_of(value).cells(); !elements.done();) {
      append_styled_json(elements.next(), zone, style, to);
      if (!elements.done()) to.append(is_jsonb ? ", " : ",");
    }
    return to.push_back(']');
  }
  thread_local byte_buffer text;
  text.clear();
  append_styled(value, zone, style, text);
  if (value.kind != cell_kind::json && !is_json_number(value)) return quote_jsonb(text.view(), to);
  if (is_jsonb) {
    if (parse_jsonb(text.view(), to)) quote_jsonb(text.view(), to);
    return;
  }
  // In valid JSON a line end can only be white space.
  for (const char byte : text.view()) to.push_back(byte == '\n' || byte == '\r' ? ' ' : byte);
}

} // namespace

void append_sql_text(cell value, const zone_rules& zone, byte_buffer& to) {
  append_styled(value, zone, timestamp_style::sql, to);
}

void append_tagged_text(cell value, byte_buffer& to) {
  append_styled(value, {}, timestamp_style::file, to);
}

void append_as_jsonb(cell value, const zone_rules& zone, byte_buffer& to) {
  append_styled_json(value, zone, timestamp_style::json, to);
}

void append_json(cell value, byte_buffer& to) {
  append_styled_json(value, {}, timestamp_style::file, to);
}

} // namespace weir
