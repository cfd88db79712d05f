#pragma once

#include <weir/serialization/calendar/calendar.hpp>

namespace weir::library {

/// From 0, which is Sunday.
inline int weekday_of(std::int64_t days) { return static_cast<int>((days % 7 + 11) % 7); }

struct iso_week {
  std::int64_t year = 0;
  std::int64_t week = 0;
};

/// A week belongs to the year of its Thursday.
inline iso_week iso_week_of(std::int64_t days) {
  const std::int64_t thursday = days - (weekday_of(days) + 6) % 7 + 3;
  const std::int64_t year = civil_from_days(thursday).year;
  return {year, (thursday - days_from_civil({year, 1, 1})) / 7 + 1};
}

} // namespace weir::library
