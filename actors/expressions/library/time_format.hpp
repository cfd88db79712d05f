#pragma once

// The templates of `to_char`, `to_timestamp` and `to_date`.

#include <weir/serialization/base/bytes.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::library {

class time_template {
public:
  enum class part : std::uint8_t {
    literal,
    // These are numbers.
    hour24,
    hour12,
    minute,
    second,
    fraction,
    seconds_of_day,
    year,
    month,
    day,
    day_of_year,
    weekday,
    iso_weekday,
    week_of_month,
    week,
    iso_week,
    iso_year,
    iso_day,
    century,
    julian,
    quarter,
    zone_hour,
    zone_minute,
    // These are words.
    half_of_day,
    era,
    month_name,
    day_name,
    roman_month,
    zone_name,
    offset,
  };

  struct piece {
    part shows = part::literal;
    /// The digits of a number, or the letters of a name.
    std::size_t width = 0;
    /// As it was written, which decides the case of a word.
    std::string spelling;
    /// `FM` in front.
    bool is_tight = false;
    /// `TH` or `th` behind.
    std::string ordinal = {};
  };

  explicit time_template(std::string_view written);

  /// Without a `zone` it writes a `timestamp`.
  void write(std::int64_t micros, const zone_rules* zone, byte_buffer& to) const;
  void write(const time_interval& value, byte_buffer& to) const;

  /// The microseconds, from midnight on, in which a local time's text stays the same.
  [[nodiscard]] std::int64_t resolution() const;

  /// Gives a local time, and sets `zone` if the text has an offset.
  std::int64_t read(std::string_view input, std::optional<zone_rules>& zone) const;

private:
  std::vector<piece> pieces_;
};

} // namespace weir::library
