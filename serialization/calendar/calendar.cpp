#include <weir/serialization/calendar/calendar.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

// The calendar repeats every era of 400 years. Years that start in March end with their leap day.
constexpr std::int64_t days_per_era = 146'097;
constexpr std::int64_t days_from_first_era = 719'468;

[[noreturn]] void refuse_interval() { throw error{errc::bad_input, "interval out of range"}; }

/// What is left over of months and days goes into the next smaller field.
template <class Scale>
time_interval scale_interval(const time_interval& value, Scale scale) {
  const auto whole = [](double number, double bound) {
    if (!(number >= -bound && number < bound)) refuse_interval();
    return static_cast<std::int64_t>(number);
  };
  const auto to_micro = [](double number) { return std::rint(number * 1e6) / 1e6; };
  const double months = scale(value.months);
  const double days = scale(value.days);
  const double more_days = to_micro((months - std::trunc(months)) * 30);
  double seconds = to_micro((days - std::trunc(days) + more_days - std::trunc(more_days)) * 86'400);
  const double carried = std::trunc(seconds / 86'400);
  seconds -= carried * 86'400;
  return checked_interval(
      whole(months, 0x1p31), whole(days, 0x1p31) + whole(std::trunc(more_days) + carried, 0x1p31),
      whole(std::rint(scale(static_cast<double>(value.micros)) + seconds * 1e6), 0x1p63));
}

} // namespace

std::int64_t days_from_civil(const civil_date& date) {
  const std::int64_t year = date.year - (date.month <= 2 ? 1 : 0);
  const std::int64_t era = floor_div(year, 400);
  const std::int64_t in_era = year - era * 400;
  const int in_year = (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
  return era * days_per_era + in_era * 365 + in_era / 4 - in_era / 100 + in_year -
         days_from_first_era;
}

civil_date civil_from_days(std::int64_t days) {
  const std::int64_t era = floor_div(days + days_from_first_era, days_per_era);
  const auto day = static_cast<std::uint32_t>(days + days_from_first_era - era * days_per_era);
  const std::uint32_t year = (day - day / 1460 + day / 36'524 - day / 146'096) / 365;
  const std::uint32_t in_year = day - (365 * year + year / 4 - year / 100);
  const std::uint32_t from_march = (5 * in_year + 2) / 153;
  return {era * 400 + year + (from_march >= 10 ? 1 : 0),
          static_cast<int>((from_march + 2) % 12 + 1),
          static_cast<int>(in_year - (153 * from_march + 2) / 5 + 1)};
}

int days_in_month(std::int64_t year, int month) {
  if (month != 2) return 30 + (month + month / 8) % 2;
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
}

std::int32_t checked_date(std::int64_t days) {
  if (!is_date_in_range(days)) throw error{errc::bad_input, "date out of range"};
  return static_cast<std::int32_t>(days);
}

std::int64_t checked_time(__int128 micros) {
  if (!is_time_in_range(micros)) throw error{errc::bad_input, "timestamp out of range"};
  return static_cast<std::int64_t>(micros);
}

std::int64_t midnight_of(std::int32_t date) {
  if (!is_finite_date(date)) return date < 0 ? INT64_MIN : INT64_MAX;
  if (!is_time_in_range(__int128{date} * micros_per_day))
    throw error{errc::bad_input, "date out of range for timestamp"};
  return date * micros_per_day;
}

std::int32_t date_at(std::int64_t micros) {
  if (!is_finite_time(micros)) return micros < 0 ? INT32_MIN : INT32_MAX;
  return checked_date(floor_div(micros, micros_per_day));
}

std::int64_t round_time(std::int64_t micros, int digits) {
  if (digits < 0 || digits >= 6 || !is_finite_time(micros)) return micros;
  std::int64_t unit = 1;
  for (; digits < 6; ++digits) unit *= 10;
  // PostgreSQL rounds a half away from the year 2000.
  const bool is_early = micros < 10'957 * micros_per_day;
  return floor_div(micros + unit / 2 - (is_early ? 1 : 0), unit) * unit;
}

time_interval checked_interval(__int128 months, __int128 days, __int128 micros) {
  const time_interval result{static_cast<std::int64_t>(micros), static_cast<std::int32_t>(days),
                             static_cast<std::int32_t>(months)};
  if (result.months != months || result.days != days || result.micros != micros) refuse_interval();
  return result;
}

time_interval operator+(const time_interval& one, const time_interval& other) {
  return checked_interval(__int128{one.months} + other.months, __int128{one.days} + other.days,
                          __int128{one.micros} + other.micros);
}

time_interval operator-(const time_interval& one, const time_interval& other) {
  return checked_interval(__int128{one.months} - other.months, __int128{one.days} - other.days,
                          __int128{one.micros} - other.micros);
}

time_interval operator-(const time_interval& value) { return time_interval{} - value; }

time_interval operator*(const time_interval& value, double factor) {
  return scale_interval(value, [factor](double field) { return field * factor; });
}

time_interval operator/(const time_interval& value, double divisor) {
  if (divisor == 0) throw error{errc::bad_input, "division by zero"};
  return scale_interval(value, [divisor](double field) { return field / divisor; });
}

std::int64_t add_interval(std::int64_t micros, const time_interval& by) {
  if (!is_finite_time(micros)) return micros;
  if (by.months != 0) {
    const std::int64_t days = floor_div(micros, micros_per_day);
    civil_date date = civil_from_days(days);
    const std::int64_t months = date.year * 12 + date.month - 1 + by.months;
    date.year = floor_div(months, 12);
    date.month = static_cast<int>(months - date.year * 12) + 1;
    date.day = std::min(date.day, days_in_month(date.year, date.month));
    micros = checked_time(micros + __int128{days_from_civil(date) - days} * micros_per_day);
  }
  if (by.days != 0) micros = checked_time(micros + __int128{by.days} * micros_per_day);
  return checked_time(__int128{micros} + by.micros);
}

} // namespace weir
