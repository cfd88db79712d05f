#pragma once

// How cells hold the values of SQL's types. A cell describes itself, so that its text, its order
// and its key need no schema.
//
//   boolean                     json: `true` or `false`
//   smallint, integer, bigint   integer
//   double precision            real
//   text, varchar, uuid         text; a uuid in lower case, with its hyphens
//   numeric                     numeric: see `decimal::encode`
//   date                        tagged: 4 bytes of days since 1970
//   timestamp, timestamptz      tagged: 8 bytes of microseconds since 1970
//   interval                    tagged: a `time_interval`
//   real                        tagged: 4 bytes
//   bytea, jsonb                tagged: the bytes, or the text that jsonb.hpp describes
//   arrays                      tagged with `array_tag`: a row of the elements

#include <weir/serialization/calendar/calendar.hpp>
#include <weir/serialization/numbers/decimal.hpp>
#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/types/data_type.hpp>

#include <optional>

namespace weir {

inline constexpr auto array_tag = static_cast<column_type>(0x80);

/// Of a tagged cell.
inline column_type tag_of(cell value) { return static_cast<column_type>(value.bytes.front()); }

/// What follows the tag: of a `bytea` its bytes, and of a `jsonb` its text.
inline std::string_view tagged_bytes(cell value) {
  return {value.bytes.data() + 1, value.bytes.size() - 1};
}

inline bool has_tag(cell value, column_type tag) {
  return value.kind == cell_kind::tagged && tag_of(value) == tag;
}

/// These read a cell of that very type, which is not null.
inline bool boolean_of(cell value) { return value.bytes.size() == 4; }
inline decimal numeric_of(cell value) { return decimal::decode(value.bytes); }
inline float float4_of(cell value) { return load<float>(value.bytes.data() + 1); }
inline std::int32_t date_of(cell value) { return load<std::int32_t>(value.bytes.data() + 1); }
inline std::int64_t micros_of(cell value) { return load<std::int64_t>(value.bytes.data() + 1); }
inline time_interval interval_of(cell value) { return load<time_interval>(value.bytes.data() + 1); }
inline row_view elements_of(cell value) { return row_view{tagged_bytes(value)}; }

inline cell boolean_cell(bool value) {
  return {cell_kind::json, value ? std::string_view{"true"} : std::string_view{"false"}};
}

/// Appends a `bytea`, a `jsonb`, or with `array_tag` the row of an array's elements. `bytes` must
/// not lie in `to`.
inline void write_tagged(column_type tag, std::string_view bytes, byte_buffer& to) {
  char* payload = detail::put_cell_header(to.room(detail::longest_cell_header + 1 + bytes.size()),
                                          cell_kind::tagged, 1 + bytes.size());
  *payload = static_cast<char>(tag);
  to.grow_to(copy_short(bytes, payload + 1));
}

namespace detail {

template <class T>
void write_tagged_value(column_type tag, const T& value, byte_buffer& to) {
  char* payload = put_cell_header(to.room(2 + sizeof value), cell_kind::tagged, 1 + sizeof value);
  *payload = static_cast<char>(tag);
  store(payload + 1, value);
  to.grow_to(payload + 1 + sizeof value);
}

} // namespace detail

/// These append one cell to a row, such as `batch_builder::bytes()`.
inline void write_boolean(bool value, byte_buffer& to) { row_writer{to}.add(boolean_cell(value)); }
void write_numeric(const decimal& value, byte_buffer& to);
inline void write_float4(float value, byte_buffer& to) {
  detail::write_tagged_value(column_type::float4, value, to);
}
inline void write_date(std::int32_t days, byte_buffer& to) {
  detail::write_tagged_value(column_type::date, days, to);
}
/// `type` is `timestamp` or `timestamptz`.
inline void write_micros(column_type type, std::int64_t micros, byte_buffer& to) {
  detail::write_tagged_value(type, micros, to);
}
inline void write_interval(const time_interval& value, byte_buffer& to) {
  detail::write_tagged_value(column_type::interval, value, to);
}
inline void write_array(row_view elements, byte_buffer& to) {
  write_tagged(array_tag, elements.bytes(), to);
}

/// For a payload that is appended piece by piece: `begin_cell`, the payload, then `end_cell` with
/// what that returned.
std::size_t begin_cell(byte_buffer& to);
void end_cell(std::size_t start, cell_kind kind, byte_buffer& to);

/// The event time of a `time`, `timestamp`, `timestamptz` or `date` cell, the two without a zone
/// read as UTC. Nothing for any other cell, or outside the years 1678 to 2262.
inline std::optional<timestamp> event_time_of(cell value) {
  if (value.kind == cell_kind::time) return value.time();
  if (value.kind != cell_kind::tagged) return std::nullopt;
  const column_type tag = tag_of(value);
  std::int64_t nanos = 0;
  if (tag == column_type::timestamptz || tag == column_type::timestamp) {
    if (!__builtin_mul_overflow(micros_of(value), 1000, &nanos)) return from_nanos(nanos);
  } else if (tag == column_type::date) {
    if (!__builtin_mul_overflow(date_of(value), 1000 * micros_per_day, &nanos))
      return from_nanos(nanos);
  }
  return std::nullopt;
}

/// Appends `time` as a cell of one of those four types, rounded down. The two ends of time become
/// the infinities.
void write_event_time(timestamp time, column_type type, byte_buffer& to);

} // namespace weir
