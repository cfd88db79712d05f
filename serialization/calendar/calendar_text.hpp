#pragma once

// Dates, timestamps and intervals as PostgreSQL reads and writes them, with `DateStyle = 'ISO,
// MDY'` and `IntervalStyle = postgres`.

#include <weir/serialization/base/bytes.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>

#include <array>
#include <optional>
#include <string_view>

namespace weir {

inline constexpr std::array<std::string_view, 12> month_names{
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
inline constexpr std::array<std::string_view, 7> weekday_names{
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};

enum class calendar_verdict : std::uint8_t {
  good,
  malformed,
  field_out_of_range,
  out_of_range,
  unknown_zone,
  /// `now`, `today` and the like.
  depends_on_clock,
};

calendar_verdict parse_date(std::string_view text, std::int32_t& days);

/// Without a `zone` it reads a `timestamp`, which ignores any zone in the text.
calendar_verdict parse_timestamp(std::string_view text, const zone_rules* zone,
                                 std::int64_t& micros);

calendar_verdict parse_interval(std::string_view text, time_interval& value);

/// The units that intervals, `extract` and `date_trunc` share, from short to long.
enum class calendar_unit : std::uint8_t {
  microsecond,
  millisecond,
  second,
  minute,
  hour,
  day,
  week,
  month,
  quarter,
  year,
  decade,
  century,
  millennium,
};

/// By any of PostgreSQL's spellings.
std::optional<calendar_unit> find_calendar_unit(std::string_view name);

/// Takes `H`, `HHMM` or `H:MM[:SS]`, and gives seconds.
std::optional<std::int32_t> take_zone_offset(std::string_view& text);

/// Takes a point and the digits after it, if there is one, and gives microseconds.
std::int64_t take_second_fraction(std::string_view& text);

enum class timestamp_style : std::uint8_t {
  sql,  ///< `2024-05-06 07:08:09+02`
  json, ///< `2024-05-06T07:08:09+02:00`
  file, ///< `2024-05-06T05:08:09Z`
};

void append_date(std::int32_t days, byte_buffer& to);

/// Without a `zone` it writes a `timestamp`.
void append_timestamp(std::int64_t micros, const zone_rules* zone, timestamp_style style,
                      byte_buffer& to);

void append_interval(const time_interval& value, byte_buffer& to);

/// A sign and hours; minutes and seconds only if it has them.
void append_zone_offset(std::int32_t seconds_east, byte_buffer& to);

/// With zeros in front, up to `width` digits.
void append_padded(std::uint64_t value, std::size_t width, byte_buffer& to);

} // namespace weir
