#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>

#include <fmt/core.h>

#include <cmath>

namespace weir::library {
namespace {

using span = const time_interval&;

word date_plus(word date, word days) {
  return is_finite_date(date) ? checked_date(date + days) : date;
}

word midnight(word date) { return midnight_of(static_cast<std::int32_t>(date)); }

word in_range(word micros) { return is_finite_time(micros) ? checked_time(micros) : micros; }

void require_finite(word one, word other) {
  if (!is_finite_time(one) || !is_finite_time(other))
    fail_row("cannot subtract infinite timestamps");
}

/// Where a field and the next smaller one differ in sign, moves one `unit` down.
void align_signs(word& large, word& small, word unit) {
  if ((large > 0 && small < 0) || (large < 0 && small > 0)) {
    small += large > 0 ? unit : -unit;
    large += large > 0 ? -1 : 1;
  }
}

time_interval justified(span value, bool hours, bool days) {
  if (hours && days) {
    const __int128 all = value.span();
    return checked_interval(all / micros_per_day / 30, all / micros_per_day % 30,
                            all % micros_per_day);
  }
  word months = value.months;
  word whole_days = value.days;
  word micros = value.micros;
  if (hours) {
    whole_days += micros / micros_per_day;
    micros %= micros_per_day;
    align_signs(whole_days, micros, micros_per_day);
  } else {
    months += whole_days / 30;
    whole_days %= 30;
    align_signs(months, whole_days, 30);
  }
  return checked_interval(months, whole_days, micros);
}

/// Subtracts field by field, and borrows days from the month of the earlier time.
time_interval age_between(word later, word earlier) {
  if (!is_finite_time(later) || !is_finite_time(earlier)) fail_row("timestamp out of range");
  if (later < earlier) return -age_between(earlier, later);
  const word last_day = floor_div(later, micros_per_day);
  const word first_day = floor_div(earlier, micros_per_day);
  const civil_date last = civil_from_days(last_day);
  const civil_date first = civil_from_days(first_day);
  word micros = (later - last_day * micros_per_day) - (earlier - first_day * micros_per_day);
  word days = last.day - first.day - (micros < 0 ? 1 : 0);
  word months = (last.year - first.year) * 12 + last.month - first.month;
  if (micros < 0) micros += micros_per_day;
  for (; days < 0; --months) days += days_in_month(first.year, first.month);
  return checked_interval(months, days, micros);
}

word bin_start(span stride, word time, word origin) {
  if (!is_finite_time(time)) return time;
  if (!is_finite_time(origin)) fail_row("origin out of range");
  if (stride.months != 0)
    fail_row("timestamps cannot be binned into intervals containing months or years");
  const word width = checked_interval(0, 0, stride.span()).micros;
  if (width <= 0) fail_row("stride must be greater than zero");
  const word offset = checked_interval(0, 0, __int128{time} - origin).micros;
  return checked_time(origin + __int128{floor_div(offset, width)} * width);
}

word made_date(word year, word month, word day) {
  const word counted = year < 0 ? year + 1 : year;
  if (year == 0 || month < 1 || month > 12 || day < 1 ||
      day > days_in_month(counted, static_cast<int>(month)))
    fail_row(fmt::format("date field value out of range: {}-{:02}-{:02}", year, month, day));
  return checked_date(days_from_civil({counted, static_cast<int>(month), static_cast<int>(day)}));
}

/// From the frame's first six arguments.
word made_timestamp(const frame& call) {
  const word hour = call.at(3).word;
  const word minute = call.at(4).word;
  const double second = call.at(5).real();
  const bool fits = hour >= 0 && minute >= 0 && minute < 60 && second >= 0 && second <= 60;
  const __int128 clock =
      fits ? __int128{hour * 60 + minute} * micros_per_minute + std::llrint(second * 1e6) : 0;
  if (!fits || clock > micros_per_day)
    fail_row(fmt::format("time field value out of range: {}:{:02}:{:02g}", hour, minute, second));
  return checked_time(__int128{made_date(call.at(0).word, call.at(1).word, call.at(2).word)} *
                          micros_per_day +
                      clock);
}

word from_epoch(double seconds) {
  if (std::isnan(seconds)) fail_row("timestamp cannot be NaN");
  if (std::isinf(seconds)) return seconds < 0 ? INT64_MIN : INT64_MAX;
  if (std::abs(seconds) > 1e14) fail_row("timestamp out of range");
  // PostgreSQL rounds the time since 2000.
  constexpr word millennium = 946'684'800;
  return checked_time(static_cast<__int128>(std::rint((seconds - millennium) * 1e6)) +
                      millennium * micros_per_second);
}

zone_rules zone_at_offset(span offset) {
  if (offset.months != 0 || offset.days != 0)
    fail_row("interval time zone must not include months or days");
  if (offset.micros / micros_per_day / 7 != 0) fail_row("time zone displacement out of range");
  return zone_rules{static_cast<std::int32_t>(offset.micros / micros_per_second)};
}

table time_operators() {
  using zone = const session_zone&;
  const kernel difference = partial([](word a, word b) {
    require_finite(a, b);
    return justified(checked_interval(0, 0, __int128{a} - b), true, false);
  });
  return {
      {"+(date, int4) date", partial([](word a, word b) { return date_plus(a, b); })},
      {"+(int4, date) date", partial([](word a, word b) { return date_plus(b, a); })},
      {"-(date, int4) date", partial([](word a, word b) { return date_plus(a, -b); })},
      {"-(date, date) int4", partial([](word a, word b) {
         if (!is_finite_date(a) || !is_finite_date(b)) fail_row("cannot subtract infinite dates");
         return a - b;
       })},
      {"+(date, interval) timestamp",
       partial([](word a, span b) { return add_interval(midnight(a), b); })},
      {"+(interval, date) timestamp",
       partial([](span a, word b) { return add_interval(midnight(b), a); })},
      {"-(date, interval) timestamp",
       partial([](word a, span b) { return add_interval(midnight(a), -b); })},
      {"+(timestamp, interval) timestamp",
       partial([](word a, span b) { return add_interval(a, b); })},
      {"+(interval, timestamp) timestamp",
       partial([](span a, word b) { return add_interval(b, a); })},
      {"-(timestamp, interval) timestamp",
       partial([](word a, span b) { return add_interval(a, -b); })},
      {"+(timestamptz, interval, zone) timestamptz",
       partial([](word a, span b, zone z) { return z.add(a, b); })},
      {"+(interval, timestamptz, zone) timestamptz",
       partial([](span a, word b, zone z) { return z.add(b, a); })},
      {"-(timestamptz, interval, zone) timestamptz",
       partial([](word a, span b, zone z) { return z.add(a, -b); })},
      {"-(timestamp, timestamp) interval", difference},
      {"-(timestamptz, timestamptz) interval", difference},
      {"+(interval, interval) interval", partial([](span a, span b) { return a + b; })},
      {"-(interval, interval) interval", partial([](span a, span b) { return a - b; })},
      {"-(interval) interval", partial([](span a) { return -a; })},
      {"*(interval, float8) interval", partial([](span a, double b) { return a * b; })},
      {"*(float8, interval) interval", partial([](double a, span b) { return b * a; })},
      {"/(interval, float8) interval", partial([](span a, double b) { return a / b; })},
  };
}

} // namespace

table time_functions() {
  using zone = const session_zone&;
  const kernel bin =
      partial([](span stride, word at, word origin) { return bin_start(stride, at, origin); });
  const kernel finite = total([](word at) { return is_finite_time(at); });
  table all{
      {"date_bin(interval, timestamp, timestamp) timestamp", bin},
      {"date_bin(interval, timestamptz, timestamptz) timestamptz", bin},
      {"age(timestamp, timestamp) interval",
       partial([](word a, word b) { return age_between(a, b); })},
      {"age(timestamptz, timestamptz, zone) interval",
       partial([](word a, word b, zone z) { return age_between(z.to_local(a), z.to_local(b)); })},
      {"timezone(text, timestamptz) timestamp",
       partial([](const named_zone& z, word at) { return in_range(z.to_local(at)); })},
      {"timezone(text, timestamp) timestamptz",
       partial([](const named_zone& z, word at) { return in_range(z.to_utc(at)); })},
      {"timezone(interval, timestamptz) timestamp", partial([](span offset, word at) {
         return is_finite_time(at) ? checked_time(zone_at_offset(offset).to_local(at)) : at;
       })},
      {"timezone(interval, timestamp) timestamptz", partial([](span offset, word at) {
         return is_finite_time(at) ? checked_time(zone_at_offset(offset).to_utc(at)) : at;
       })},
      {"to_timestamp(float8) timestamptz",
       partial([](double seconds) { return from_epoch(seconds); })},
      {"date(timestamp) date", total([](word at) { return date_at(at); })},
      {"date(timestamptz, zone) date",
       partial([](word at, zone z) { return date_at(z.to_local(at)); })},
      {"date(date) date", total([](word day) { return day; })},
      {"make_date(int4, int4, int4) date",
       partial([](word y, word m, word d) { return made_date(y, m, d); })},
      {"make_timestamp(int4, int4, int4, int4, int4, float8) timestamp",
       partial([](frame& f, word, word, word, word, word, double) { return made_timestamp(f); })},
      {"make_timestamptz(int4, int4, int4, int4, int4, float8, zone) timestamptz",
       partial([](frame& f, word, word, word, word, word, double, zone z) {
         return in_range(z.to_utc(made_timestamp(f)));
       })},
      {"make_timestamptz(int4, int4, int4, int4, int4, float8, text) timestamptz",
       partial([](frame& f, word, word, word, word, word, double, const named_zone& z) {
         // Here, unlike in AT TIME ZONE, a bare offset counts east.
         const bool is_offset = f.at(6).bytes().find_first_of("+-") == 0;
         return in_range(is_offset ? z.to_local(made_timestamp(f)) : z.to_utc(made_timestamp(f)));
       })},
      {"make_interval(int4=0, int4=0, int4=0, int4=0, int4=0, int4=0, float8=0) interval",
       partial([](word years, word months, word weeks, word days, word hours, word minutes,
                  double seconds) {
         if (!(std::abs(seconds) < 1e14)) fail_row("interval out of range");
         return checked_interval(years * 12 + months, weeks * 7 + days,
                                 __int128{hours * 60 + minutes} * micros_per_minute +
                                     static_cast<__int128>(std::rint(seconds * 1e6)));
       })},
      {"justify_hours(interval) interval",
       partial([](span a) { return justified(a, true, false); })},
      {"justify_days(interval) interval",
       partial([](span a) { return justified(a, false, true); })},
      {"justify_interval(interval) interval",
       partial([](span a) { return justified(a, true, true); })},
      {"isfinite(date) bool", total([](word day) { return is_finite_date(day); })},
      {"isfinite(timestamp) bool", finite},
      {"isfinite(timestamptz) bool", finite},
      {"isfinite(interval) bool", total([](span) { return true; })},
  };
  for (entry& each : time_operators()) all.push_back(std::move(each));
  return all;
}

} // namespace weir::library
