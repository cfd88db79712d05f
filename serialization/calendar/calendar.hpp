#pragma once

// Dates are days and timestamps are microseconds since 1970, in the proleptic Gregorian calendar.
// The ends of each integer type are the infinities. Arithmetic follows PostgreSQL, and throws
// `bad_input` in its words.

#include <weir/serialization/base/time.hpp>

#include <cstdint>

namespace weir {

inline constexpr std::int64_t micros_per_second = 1'000'000;
inline constexpr std::int64_t micros_per_minute = 60 * micros_per_second;
inline constexpr std::int64_t micros_per_hour = 60 * micros_per_minute;
inline constexpr std::int64_t micros_per_day = 24 * micros_per_hour;

constexpr bool is_finite_date(std::int64_t days) { return days != INT32_MIN && days != INT32_MAX; }
constexpr bool is_finite_time(std::int64_t micros) {
  return micros != INT64_MIN && micros != INT64_MAX;
}

/// The year 0 is 1 BC.
struct civil_date {
  std::int64_t year = 1970;
  int month = 1;
  int day = 1;
};

std::int64_t days_from_civil(const civil_date& date);
civil_date civil_from_days(std::int64_t days);
int days_in_month(std::int64_t year, int month);

/// From 4714-11-24 BC to 5874897-12-31.
constexpr bool is_date_in_range(std::int64_t days) {
  return days >= -2'440'588 && days < 2'145'042'906;
}

/// From 4714-11-24 BC to 294246-12-31, the last whole year that 64 bits hold.
constexpr bool is_time_in_range(__int128 micros) {
  return micros >= -2'440'588 * micros_per_day && micros < 106'751'982 * micros_per_day;
}

/// Return their argument if it is in range.
std::int32_t checked_date(std::int64_t days);
std::int64_t checked_time(__int128 micros);

/// These keep the infinities.
std::int64_t midnight_of(std::int32_t date);
std::int32_t date_at(std::int64_t micros);

/// Rounded to `digits` of a second's fraction; as it is if they are negative.
std::int64_t round_time(std::int64_t micros, int digits);

/// SQL's `interval`. The length of a month or a day depends on when it is added.
struct time_interval {
  std::int64_t micros = 0;
  std::int32_t days = 0;
  std::int32_t months = 0;

  /// In microseconds, with months of 30 days and days of 24 hours. Intervals compare by this.
  [[nodiscard]] __int128 span() const {
    return (__int128{months} * 30 + days) * micros_per_day + micros;
  }
};

time_interval checked_interval(__int128 months, __int128 days, __int128 micros);
time_interval operator+(const time_interval& one, const time_interval& other);
time_interval operator-(const time_interval& one, const time_interval& other);
time_interval operator-(const time_interval& value);
time_interval operator*(const time_interval& value, double factor);
time_interval operator/(const time_interval& value, double divisor);

/// A `timestamp` plus an interval.
std::int64_t add_interval(std::int64_t micros, const time_interval& by);

} // namespace weir
