#include <weir/serialization/avro/avro_values.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>
#include <weir/serialization/json/debezium_values.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/text_parser.hpp>

#include <fmt/core.h>

#include <charconv>
#include <cmath>

namespace weir {
namespace {

template <class Number>
void append_shortest(Number value, byte_buffer& to) {
  constexpr std::size_t longest = 32;
  char* start = to.room(longest);
  to.grow_to(std::to_chars(start, start + longest, value).ptr);
}

template <class Real>
cell_kind append_avro_real(Real value, byte_buffer& to) {
  if (std::isfinite(value)) {
    append_shortest(value, to);
    return cell_kind::json;
  }
  to.append(std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
  return cell_kind::text;
}

void append_hex_digits(std::string_view bytes, byte_buffer& to) {
  for (const char byte : bytes) {
    to.push_back(hex_digits[static_cast<std::uint8_t>(byte) / 16]);
    to.push_back(hex_digits[static_cast<std::uint8_t>(byte) % 16]);
  }
}

void append_moment(std::int64_t count, const avro_type& type, byte_buffer& to) {
  // Debezium writes PostgreSQL's infinities as counts near the ends of the range.
  constexpr std::int64_t infinite_from = 9'223'372'000'000'000'000;
  if (count > infinite_from || count < -infinite_from)
    return to.append(count > 0 ? "infinity" : "-infinity");
  const bool is_local = type.logical == avro_logical::local_time;
  const __int128 nanos = __int128{count} * (1'000'000'000 / avro_ticks_per_second(type.scale));
  if (nanos > -infinite_from && nanos < infinite_from) {
    append_time(from_nanos(static_cast<std::int64_t>(nanos)), std::nullopt, to);
    if (is_local) to.truncate(to.size() - 1);
    return;
  }
  const zone_rules utc;
  append_timestamp(checked_time(nanos / 1000), is_local ? nullptr : &utc, timestamp_style::file,
                   to);
}

cell_kind append_count(std::int64_t count, const avro_type& type, const data_type& as,
                       byte_buffer& to) {
  // A column that is declared a number wants the count itself.
  if (type.logical == avro_logical::none || as.id == column_type::integer ||
      as.id == column_type::int4 || as.id == column_type::real || as.id == column_type::numeric) {
    append_shortest(count, to);
    return cell_kind::json;
  }
  constexpr std::int64_t infinite_days = 2'000'000'000;
  if (type.logical == avro_logical::time) {
    const __int128 micros = __int128{count} * micros_per_second / avro_ticks_per_second(type.scale);
    append_interval(checked_interval(0, 0, micros), to);
  } else if (type.logical != avro_logical::date) {
    append_moment(count, type, to);
  } else if (count > infinite_days || count < -infinite_days) {
    to.append(count > 0 ? "infinity" : "-infinity");
  } else {
    append_date(checked_date(count), to);
  }
  return cell_kind::text;
}

cell_kind append_avro_decimal(const decimal& value, const data_type& as, byte_buffer& to) {
  // The schema may have gained digits since the column was taken from it.
  if (as.id == column_type::numeric && as.precision >= 0 && value.scale() > as.scale &&
      value.rounded(as.scale) != value) {
    throw error{errc::bad_input,
                fmt::format("{} has more decimal places than {} keeps; declare a wider type",
                            value.to_string(), to_string(as.element()))};
  }
  value.append_to(to);
  return cell_kind::json;
}

cell_kind append_string_or_bytes(std::string_view bytes, const avro_type& type, const data_type& as,
                                 byte_buffer& to) {
  // Avro promotes each of the two to the other.
  const bool wants_text = as.id == column_type::text || as.id == column_type::varchar;
  if ((type.kind == avro_kind::string ? as.id == column_type::bytea : !wants_text) &&
      !is_unavailable({cell_kind::text, bytes})) {
    to.append("\\x");
    append_hex_digits(bytes, to);
    return cell_kind::text;
  }
  if (!is_utf8(bytes)) avro_input::fail("its text is not UTF-8; bytes need a column of type bytea");
  if (type.logical == avro_logical::json_text && as.id == column_type::jsonb &&
      !parse_jsonb(bytes, to))
    return cell_kind::json;
  to.append(bytes);
  return cell_kind::text;
}

cell_kind append_avro_run(std::string_view bytes, const avro_type& type, const data_type& as,
                          byte_buffer& to) {
  if (type.logical == avro_logical::decimal)
    return append_avro_decimal(decimal_of_avro(bytes, type.scale), as, to);
  if (type.logical == avro_logical::duration) {
    const auto part = [&](std::size_t index) { return load<std::uint32_t>(&bytes[4 * index]); };
    append_interval(checked_interval(part(0), part(1), __int128{part(2)} * 1000), to);
    return cell_kind::text;
  }
  if (type.logical != avro_logical::uuid || type.kind != avro_kind::fixed)
    return append_string_or_bytes(bytes, type, as, to);
  for (const std::size_t size : {4U, 2U, 2U, 2U, 6U}) {
    append_hex_digits(bytes.substr(0, size), to);
    bytes.remove_prefix(size);
    if (!bytes.empty()) to.push_back('-');
  }
  return cell_kind::text;
}

/// Appends an item of a JSON array or object, and a comma.
void append_avro_item(const avro_type& type, const data_type& as, std::size_t depth,
                      avro_input& from, byte_buffer& to) {
  const std::size_t start = to.size();
  const cell_kind kind = read_avro_value(type, as, depth, from, to);
  if (kind == cell_kind::null) to.append("null");
  if (kind == cell_kind::text) {
    const std::string text{to.view().substr(start)};
    to.truncate(start);
    quote_jsonb(text, to);
  }
  to.push_back(',');
  if (to.size() > longest_row) avro_input::fail("the row is longer than 16 MiB");
}

void close_avro_items(char bracket, byte_buffer& to) {
  if (to.view().ends_with(',')) to.truncate(to.size() - 1);
  to.push_back(bracket);
}

void append_avro_key(std::string_view key, byte_buffer& to) {
  if (!is_utf8(key)) avro_input::fail("a map's key is not UTF-8");
  quote_jsonb(key, to);
  to.push_back(':');
}

cell_kind append_avro_container(const avro_type& type, const data_type& as, std::size_t depth,
                                avro_input& from, byte_buffer& to) {
  const bool is_array = type.kind == avro_kind::array;
  const data_type item = is_array && as.is_array ? as.element() : column_type::jsonb;
  to.push_back(is_array ? '[' : '{');
  for (const avro_field& field : type.fields) {
    append_avro_key(field.name, to);
    append_avro_item(*field.type, item, depth + 1, from, to);
  }
  for (std::uint64_t left = 0; type.kind != avro_kind::record; --left) {
    if (left == 0 && (left = from.read_block()) == 0) break;
    if (!is_array) append_avro_key(from.read_bytes(), to);
    append_avro_item(*type.branches.front(), item, depth + 1, from, to);
  }
  close_avro_items(is_array ? ']' : '}', to);
  return cell_kind::json;
}

} // namespace

cell_kind read_avro_value(const avro_type& type, const data_type& as, std::size_t depth,
                          avro_input& from, byte_buffer& to) {
  using enum avro_kind;
  from.count_value(depth);
  switch (type.kind) {
  case null: return cell_kind::null;
  case boolean: {
    const char byte = from.read_fixed(1).front();
    if (byte != 0 && byte != 1) avro_input::fail("a boolean is neither 0 nor 1");
    to.append(byte == 1 ? "true" : "false");
    return cell_kind::json;
  }
  case int32: return append_count(from.read_int(), type, as, to);
  case int64: return append_count(from.read_long(), type, as, to);
  case float32: {
    const auto value = load<float>(from.read_fixed(4).data());
    return as.id == column_type::real ? append_avro_real(double{value}, to)
                                      : append_avro_real(value, to);
  }
  case float64: return append_avro_real(load<double>(from.read_fixed(8).data()), to);
  case bytes:
  case string: return append_avro_run(from.read_bytes(), type, as, to);
  case fixed: return append_avro_run(from.read_fixed(type.size), type, as, to);
  case enumeration:
    to.append(type.symbols[from.read_index(type.symbols.size())]);
    return cell_kind::text;
  case choice:
    return read_avro_value(*type.branches[from.read_index(type.branches.size())], as, depth, from,
                           to);
  default:
    if (type.logical != avro_logical::scaled_decimal)
      return append_avro_container(type, as, depth, from, to);
    const std::int32_t scale = from.read_int();
    return append_avro_decimal(decimal_of_avro(from.read_bytes(), scale), as, to);
  }
}

void skip_avro_value(const avro_type& type, std::size_t depth, avro_input& from) {
  using enum avro_kind;
  from.count_value(depth);
  switch (type.kind) {
  case null: return;
  case boolean: from.read_fixed(1); return;
  case int32:
  case int64:
  case enumeration: from.read_long(); return;
  case float32: from.read_fixed(4); return;
  case float64: from.read_fixed(8); return;
  case bytes:
  case string: from.read_bytes(); return;
  case fixed: from.read_fixed(type.size); return;
  case choice:
    return skip_avro_value(*type.branches[from.read_index(type.branches.size())], depth, from);
  case record:
    for (const avro_field& field : type.fields) skip_avro_value(*field.type, depth + 1, from);
    return;
  case array:
  case map:
    for (std::uint64_t left = 0; left > 0 || (left = from.read_block()) > 0; --left) {
      if (type.kind == map) from.read_bytes();
      skip_avro_value(*type.branches.front(), depth + 1, from);
    }
  }
}

} // namespace weir
