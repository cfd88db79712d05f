#include <weir/serialization/json/debezium_values.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/format.h>
#include <kj/encoding.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace weir {
namespace {

using encoded_as = debezium_encoding::form;

struct semantic_type {
  std::string_view name;
  encoded_as what;
  int scale = 0;
};

constexpr std::array<semantic_type, 14> semantic_types{{
    {"org.apache.kafka.connect.data.Decimal", encoded_as::decimal},
    {"org.apache.kafka.connect.data.Date", encoded_as::date},
    {"org.apache.kafka.connect.data.Time", encoded_as::time, 3},
    {"org.apache.kafka.connect.data.Timestamp", encoded_as::timestamp, 3},
    {"io.debezium.data.VariableScaleDecimal", encoded_as::decimal},
    {"io.debezium.time.Date", encoded_as::date},
    {"io.debezium.time.Time", encoded_as::time, 3},
    {"io.debezium.time.MicroTime", encoded_as::time, 6},
    {"io.debezium.time.NanoTime", encoded_as::time, 9},
    {"io.debezium.time.MicroDuration", encoded_as::time, 6},
    {"io.debezium.time.NanoDuration", encoded_as::time, 9},
    {"io.debezium.time.Timestamp", encoded_as::timestamp, 3},
    {"io.debezium.time.MicroTimestamp", encoded_as::timestamp, 6},
    {"io.debezium.time.NanoTimestamp", encoded_as::timestamp, 9},
}};

/// A member of a `jsonb` object, a string without its quotes; empty if there is none.
std::string schema_member(std::string_view object, std::string_view name) {
  jsonb_item item;
  for (jsonb_reader members{object.empty() ? "null" : object}; members.next(item);) {
    if (item.key.size() != name.size() + 2 || item.key.substr(1, name.size()) != name) continue;
    if (!item.value.starts_with('"')) return std::string{item.value};
    byte_buffer text;
    unquote_jsonb(item.value, text);
    return std::string{text.view()};
  }
  return {};
}

/// The schema of a field of a struct; empty if it has none such.
std::string field_schema(std::string_view of_struct, std::string_view name) {
  const std::string fields = schema_member(of_struct, "fields");
  if (!fields.starts_with('[')) return {};
  jsonb_item item;
  for (jsonb_reader each{fields}; each.next(item);) {
    if (folded(schema_member(item.value, "field")) == folded(name)) return std::string{item.value};
  }
  return {};
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  if (read.ec != std::errc{} || read.ptr != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<int> count_in(std::string_view object, std::string_view name) {
  constexpr std::int64_t greatest = 16383;
  if (!object.starts_with('{')) return std::nullopt;
  const auto count = whole_number(schema_member(object, name));
  if (!count || *count < -greatest || *count > greatest) return std::nullopt;
  return static_cast<int>(*count);
}

debezium_encoding encoding_by_schema(std::string field) {
  if (schema_member(field, "type") == "array") field = schema_member(field, "items");
  if (!field.starts_with('{')) return {};
  const std::string name = schema_member(field, "name");
  if (name == "io.debezium.data.Bits")
    return {encoded_as::bits, count_in(schema_member(field, "parameters"), "length")};
  for (const semantic_type& each : semantic_types) {
    if (each.name != name) continue;
    if (each.what != encoded_as::decimal) return {each.what, each.scale};
    return {each.what, count_in(schema_member(field, "parameters"), "scale")};
  }
  return {name.empty() && schema_member(field, "type") == "bytes" ? encoded_as::bytes
                                                                  : encoded_as::plain};
}

/// As Debezium sends a PostgreSQL column of that type by default.
debezium_encoding encoding_by_type(const data_type& type, const time_format& times) {
  switch (type.id) {
  case column_type::numeric:
    return {encoded_as::decimal, type.precision < 0 ? std::nullopt : std::optional{type.scale},
            true};
  case column_type::bytea: return {encoded_as::bytes, {}, true};
  case column_type::date: return {encoded_as::date, 0, true};
  case column_type::interval: return {encoded_as::time, 6, true};
  case column_type::timestamp:
    if (times.unit) return {};
    return {encoded_as::timestamp, type.precision >= 0 && type.precision <= 3 ? 3 : 6, true};
  default: return {};
  }
}

kj::Array<kj::byte> from_base64(std::string_view text) {
  auto decoded = kj::decodeBase64({text.data(), text.size()});
  if (decoded.hadErrors) throw error{errc::bad_input, excerpt(text) + " is not Base64"};
  return kj::mv(decoded);
}

/// The bytes are the digits without their point, in two's complement, the highest first.
std::string decimal_text(std::string_view base64, std::optional<int> scale) {
  constexpr std::size_t most_bytes = 4096;
  const kj::Array<kj::byte> bytes = from_base64(base64);
  if (!scale) {
    throw error{errc::bad_input,
                excerpt(base64) +
                    " is a decimal in Base64 whose scale is unknown; declare its type "
                    "with one, such as numeric(10,2), or send the schema"};
  }
  if (bytes.size() == 0 || bytes.size() > most_bytes)
    throw error{errc::bad_input, excerpt(base64) + " is no decimal of 1 to 4,096 bytes"};
  decimal digits{bytes[0] < 0x80 ? 0 : -1};
  for (const kj::byte each : bytes) digits = digits * decimal{256} + decimal{each};
  const auto number = decimal::restore(fmt::format("{}e{}", digits.to_string(), -*scale));
  if (!number) throw error{errc::bad_input, excerpt(base64) + " is outside the range of a numeric"};
  byte_buffer text;
  number->append_to(text);
  return std::string{text.view()};
}

/// `decimal.handling.mode` sends decimals in Base64 or as digits, and `1234` can be either. The
/// column's other values then decide; before any, that digits would have a point if there is a
/// scale.
bool is_written_out(std::string_view text, debezium_encoding& encoding) {
  const bool may_be_digits = decimal::parse(text).has_value();
  const bool may_be_base64 =
      encoding.scale && text.size() % 4 == 0 && text.find_first_of(".-") == std::string_view::npos;
  if (may_be_digits && may_be_base64) return !encoding.was_base64.value_or(encoding.scale > 0);
  encoding.was_base64 = !may_be_digits;
  return may_be_digits;
}

/// The lowest bit comes first, and zeros at the high end are left out.
std::string bits_text(std::string_view base64, std::optional<int> length) {
  std::string text;
  for (const kj::byte each : from_base64(base64)) {
    for (unsigned bit = 0; bit < 8; ++bit) text += (each >> bit & 1U) != 0 ? '1' : '0';
  }
  text.erase(text.find_last_not_of('0') + 1);
  text.resize(std::max(text.size(), static_cast<std::size_t>(std::max(length.value_or(0), 1))),
              '0');
  std::ranges::reverse(text);
  return text;
}

std::int64_t per_second(int scale) {
  return scale == 3 ? 1'000 : scale == 6 ? 1'000'000 : 1'000'000'000;
}

std::string timestamp_text(std::int64_t count, int scale) {
  constexpr std::int64_t infinite_from = 9'223'372'000'000'000'000;
  if (count > infinite_from || count < -infinite_from) return count > 0 ? "infinity" : "-infinity";
  if (scale == 9) return to_string(from_nanos(count));
  std::int64_t micros = 0;
  if (__builtin_mul_overflow(count, 1'000'000 / per_second(scale), &micros))
    throw error{errc::bad_input, fmt::format("{} is outside the range of a timestamp", count)};
  byte_buffer value;
  write_micros(column_type::timestamptz, micros, value);
  return to_string(row_view{value.view()}[0]);
}

std::string date_text(std::int64_t days) {
  constexpr std::int64_t infinite_from = 2'000'000'000;
  if (days > infinite_from || days < -infinite_from) return days > 0 ? "infinity" : "-infinity";
  byte_buffer value;
  write_date(static_cast<std::int32_t>(days), value);
  return to_string(row_view{value.view()}[0]);
}

std::string clock_text(std::int64_t count, int scale) {
  const auto size =
      count < 0 ? 0 - static_cast<std::uint64_t>(count) : static_cast<std::uint64_t>(count);
  const auto unit = static_cast<std::uint64_t>(per_second(scale));
  const std::uint64_t seconds = size / unit;
  std::string text = fmt::format("{}{:02}:{:02}:{:02}.{:0{}}", count < 0 ? "-" : "", seconds / 3600,
                                 seconds / 60 % 60, seconds % 60, size % unit, scale);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string normal_json(std::string_view json) {
  byte_buffer normal;
  return parse_jsonb(json, normal) ? "null" : std::string{normal.view()};
}

bool becomes_text(const debezium_encoding& encoding) {
  return encoding.what != encoded_as::decimal && encoding.what != encoded_as::json;
}

/// Nothing if the value needs no decoding.
std::optional<std::string> decoded_scalar(cell value, debezium_encoding& encoding) {
  const bool is_text = value.kind == cell_kind::text;
  if (encoding.what == encoded_as::decimal) {
    if (is_text && encoding.is_assumed && is_written_out(value.bytes, encoding))
      return std::nullopt;
    if (is_text) return decimal_text(value.bytes, encoding.scale);
    if (!value.bytes.starts_with('{')) return std::nullopt;
    const std::string parts = normal_json(value.bytes);
    return decimal_text(schema_member(parts, "value"), count_in(parts, "scale"));
  }
  if (encoding.what == encoded_as::json) {
    byte_buffer document;
    if (!is_text || parse_jsonb(value.bytes, document)) return std::nullopt;
    return std::string{document.view()};
  }
  if (encoding.what == encoded_as::bits)
    return is_text ? std::optional{bits_text(value.bytes, encoding.scale)} : std::nullopt;
  if (encoding.what == encoded_as::bytes) {
    if (!is_text || value.bytes.starts_with("\\x")) return std::nullopt;
    return fmt::format("\\x{}", kj::encodeHex(from_base64(value.bytes)).cStr());
  }
  const std::optional<std::int64_t> count = is_text ? std::nullopt : whole_number(value.bytes);
  if (!count) return std::nullopt;
  if (encoding.what == encoded_as::date) return date_text(*count);
  return encoding.what == encoded_as::time ? clock_text(*count, encoding.scale.value())
                                           : timestamp_text(*count, encoding.scale.value());
}

void decode_array(std::string_view json, debezium_encoding& encoding, byte_buffer& to) {
  const std::string elements = normal_json(json);
  byte_buffer text;
  jsonb_item item;
  to.push_back('[');
  for (jsonb_reader each{elements}; each.next(item);) {
    if (to.size() > 1) to.push_back(',');
    const bool is_text = item.value.starts_with('"');
    text.clear();
    if (is_text) unquote_jsonb(item.value, text);
    const auto decoded = decoded_scalar(
        is_text ? cell{cell_kind::text, text.view()} : cell{cell_kind::json, item.value}, encoding);
    if (decoded && becomes_text(encoding)) {
      quote_jsonb(*decoded, to);
    } else {
      to.append(decoded ? std::string_view{*decoded} : item.value);
    }
  }
  to.push_back(']');
}

/// What the Avro reader makes of an array of dates whose counts are these bytes.
std::string as_dates(std::string_view bytes) {
  std::vector<std::string> days;
  days.reserve(bytes.size());
  for (const char each : bytes) days.push_back(date_text(static_cast<unsigned char>(each)));
  return fmt::format(R"(["{}"])", fmt::join(days, R"(", ")"));
}

} // namespace

std::vector<debezium_encoding> debezium_encodings(const row_format& rows, std::string_view schema) {
  const std::string whole = schema.starts_with('{') ? normal_json(schema) : "";
  std::string image = field_schema(whole, "after");
  if (image.empty()) image = field_schema(whole, "before");
  std::vector<debezium_encoding> encodings;
  encodings.reserve(rows.columns.size());
  for (const column& each : rows.columns) {
    const std::string field = field_schema(image, each.name);
    debezium_encoding found =
        field.empty() ? encoding_by_type(each.type, rows.times) : encoding_by_schema(field);
    // A column that is declared a number wants the count itself.
    const bool is_number = each.type.id == column_type::integer ||
                           each.type.id == column_type::int4 || each.type.id == column_type::real;
    if (is_number && found.what != encoded_as::decimal) found = {};
    if (each.type.id == column_type::jsonb && found.what == encoded_as::plain)
      found = {encoded_as::json};
    encodings.push_back(found);
  }
  return encodings;
}

cell decode_debezium(cell value, debezium_encoding& encoding, byte_buffer& to) {
  if (encoding.what == encoded_as::plain || value.is_null()) return value;
  to.clear();
  cell_kind kind = cell_kind::json;
  if (value.kind == cell_kind::json && value.bytes.starts_with('[')) {
    decode_array(value.bytes, encoding, to);
  } else {
    const std::optional<std::string> decoded = decoded_scalar(value, encoding);
    if (!decoded) return value;
    to.append(*decoded);
    if (becomes_text(encoding)) kind = cell_kind::text;
  }
  to.room(text_padding);
  return {kind, to.view()};
}

bool is_unavailable(cell value) {
  constexpr std::string_view word = "__debezium_unavailable_value";
  constexpr std::string_view as_bytes = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";
  constexpr std::string_view as_uuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";
  if (value.bytes.size() < word.size()) return false;
  if (value.kind == cell_kind::text) return value.bytes == word || value.bytes == as_bytes;
  // In an array or a map, it is the only element or, among numbers, its bytes are.
  static const std::array<std::string, 6> containers{
      as_dates(word),
      fmt::format(R"(["{}"])", word),
      fmt::format(R"(["{}"])", as_bytes),
      fmt::format(R"(["{}"])", as_uuid),
      fmt::format(R"({{"{0}": "{0}"}})", word),
      fmt::format("[{}]", fmt::join(std::vector<int>(word.begin(), word.end()), ", "))};
  const auto has = [&](std::string_view part) {
    return value.bytes.find(part) != std::string_view::npos;
  };
  const bool may_be = value.bytes.size() < 400 && (has(word) || has(as_bytes) || has(as_uuid) ||
                                                   has("[95,") || has(R"(["1970-04-06",)"));
  return may_be && std::ranges::count(containers, normal_json(value.bytes)) > 0;
}

} // namespace weir
