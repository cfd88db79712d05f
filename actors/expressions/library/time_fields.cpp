// `extract`, `date_part` and `date_trunc`.

#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/actors/expressions/library/weeks.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>

#include <fmt/core.h>

#include <cmath>

namespace weir::library {
namespace {

enum class field : std::uint8_t {
  // As in `calendar_unit`.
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
  dow,
  isodow,
  doy,
  isoyear,
  julian,
  epoch,
  timezone,
  timezone_hour,
  timezone_minute,
};

struct named_field {
  explicit named_field(text spelled) : name{ascii_lowered(spelled)} {
    static const std::map<text, field> others{{"dow", field::dow},
                                              {"isodow", field::isodow},
                                              {"doy", field::doy},
                                              {"isoyear", field::isoyear},
                                              {"julian", field::julian},
                                              {"epoch", field::epoch},
                                              {"timezone", field::timezone},
                                              {"timezone_hour", field::timezone_hour},
                                              {"timezone_minute", field::timezone_minute}};
    const std::optional<calendar_unit> unit = find_calendar_unit(name);
    if (!unit && !others.contains(name)) fail_row(fmt::format("unit \"{}\" not recognized", name));
    is = unit ? static_cast<field>(*unit) : others.at(name);
  }

  [[noreturn]] void refuse(text type) const {
    fail_row(fmt::format("unit \"{}\" not supported for type {}", name, type));
  }

  std::string name;
  field is = field::day;
};

/// A field that can be truncated to.
struct named_unit : named_field {
  explicit named_unit(text spelled) : named_field{spelled} {
    if (is > field::millennium) fail_row(fmt::format("unit \"{}\" not recognized", name));
  }
};

/// A field's value: `count` over ten to the `scale`.
struct reading {
  __int128 count = 0;
  std::uint32_t scale = 0;
};

/// Of the first century or millennium after the year 0, 1; of the last before, -1.
word ordinal_of(word year, word length) {
  return year > 0 ? (year + length - 1) / length : -((length - year) / length);
}

word without_year_zero(word year) { return year > 0 ? year : year - 1; }

word calendar_field(field which, word days) {
  if (which == field::dow) return weekday_of(days);
  if (which == field::isodow) return (weekday_of(days) + 6) % 7 + 1;
  if (which == field::week) return iso_week_of(days).week;
  if (which == field::isoyear) return without_year_zero(iso_week_of(days).year);
  const civil_date date = civil_from_days(days);
  switch (which) {
  case field::day: return date.day;
  case field::month: return date.month;
  case field::quarter: return (date.month + 2) / 3;
  case field::year: return without_year_zero(date.year);
  case field::decade: return floor_div(date.year, 10);
  case field::century: return ordinal_of(date.year, 100);
  case field::millennium: return ordinal_of(date.year, 1000);
  case field::doy: return days - days_from_civil({date.year, 1, 1}) + 1;
  default: return days + 2'440'588;
  }
}

reading clock_field(field which, word micros) {
  switch (which) {
  case field::hour: return {micros / micros_per_hour};
  case field::minute: return {micros / micros_per_minute % 60};
  default: return {micros % micros_per_minute, 3 * static_cast<std::uint32_t>(which)};
  }
}

/// Gives readings as `numeric` for `extract`, and as doubles for `date_part`.
datum from_reading(frame& call, reading value) {
  if (call.result_type.id == column_type::real)
    return datum::of(static_cast<double>(value.count) /
                     static_cast<double>(word_powers[value.scale]));
  if (value.count == static_cast<word>(value.count))
    return {static_cast<word>(value.count), value.scale, cell_kind::integer};
  return call.memory->keep(decimal::scaled(value.count, static_cast<int>(value.scale)));
}

/// Fields that only grow are infinite, and those that go round are null.
datum field_of_infinity(frame& call, field which, bool is_early) {
  if (which < field::year || (which > field::millennium && which < field::isoyear) ||
      which > field::epoch)
    return {};
  if (call.result_type.id == column_type::real) return datum::of(is_early ? -HUGE_VAL : HUGE_VAL);
  return call.memory->keep(
      decimal{is_early ? decimal::category::minus_infinity : decimal::category::infinity});
}

datum field_of_time(frame& call, const named_field& which, word at, const zone_rules* zone) {
  if (!is_finite_time(at)) return field_of_infinity(call, which.is, at < 0);
  if (which.is >= field::timezone && zone == nullptr) which.refuse("timestamp without time zone");
  if (which.is == field::epoch) return from_reading(call, {at, 6});
  const word offset = zone != nullptr ? zone->offset_at(at) : 0;
  if (which.is == field::timezone) return from_reading(call, {offset});
  if (which.is == field::timezone_hour) return from_reading(call, {offset / 3600});
  if (which.is == field::timezone_minute) return from_reading(call, {offset / 60 % 60});
  const word local = at + offset * micros_per_second;
  const word days = floor_div(local, micros_per_day);
  const word clock = local - days * micros_per_day;
  if (which.is <= field::hour) return from_reading(call, clock_field(which.is, clock));
  const word count = calendar_field(which.is, days);
  if (which.is != field::julian) return from_reading(call, {count});
  if (call.result_type.id == column_type::real)
    return datum::of(static_cast<double>(count) + static_cast<double>(clock) / 1e6 / 86'400);
  return call.memory->keep(decimal{count} + decimal{clock} / decimal{micros_per_day});
}

datum field_of_date(frame& call, const named_field& which, word days) {
  if (which.is <= field::hour || which.is >= field::timezone) which.refuse("date");
  if (!is_finite_date(days)) return field_of_infinity(call, which.is, days < 0);
  return datum::of(which.is == field::epoch ? days * 86'400 : calendar_field(which.is, days));
}

word years_in(field unit) {
  return word_powers[static_cast<std::size_t>(unit) - static_cast<std::size_t>(field::year)];
}

reading field_of_interval(const named_field& which, const time_interval& value) {
  if (which.is <= field::hour) return clock_field(which.is, value.micros);
  if (which.is >= field::year && which.is <= field::millennium)
    return {value.months / 12 / years_in(which.is)};
  switch (which.is) {
  case field::day: return {value.days};
  case field::month: return {value.months % 12};
  case field::quarter: return {value.months % 12 / 3 + 1};
  // A year has 365.25 days here.
  case field::epoch: return {value.span() + __int128{value.months / 12} * 126 * micros_per_hour, 6};
  default: which.refuse("interval");
  }
}

/// Of the units up to a day.
word length_of(field unit) {
  constexpr std::array<word, 6> lengths{
      1, 1000, micros_per_second, micros_per_minute, micros_per_hour, micros_per_day};
  return lengths[static_cast<std::size_t>(unit)];
}

word truncated_local(field unit, word at) {
  if (unit <= field::day) return floor_div(at, length_of(unit)) * length_of(unit);
  const word days = floor_div(at, micros_per_day);
  if (unit == field::week) return (days - (weekday_of(days) + 6) % 7) * micros_per_day;
  civil_date date = civil_from_days(days);
  date.day = 1;
  if (unit > field::month) date.month = unit == field::quarter ? (date.month - 1) / 3 * 3 + 1 : 1;
  if (unit == field::decade) date.year = floor_div(date.year, 10) * 10;
  if (unit > field::decade)
    date.year = floor_div(date.year - 1, years_in(unit)) * years_in(unit) + 1;
  return days_from_civil(date) * micros_per_day;
}

/// A unit shorter than a day keeps the offset, so that a repeated hour stays two hours.
word truncated(field unit, word at, const zone_rules& zone) {
  if (!is_finite_time(at)) return at;
  const word local = zone.to_local(at);
  const word start = truncated_local(unit, local);
  return checked_time(unit < field::day ? start - (local - at) : zone.to_utc(start));
}

time_interval truncated(const named_unit& unit, time_interval value) {
  if (unit.is == field::week) unit.refuse("interval");
  value.micros = unit.is < field::day ? value.micros / length_of(unit.is) * length_of(unit.is) : 0;
  if (unit.is > field::day) value.days = 0;
  if (unit.is > field::month) {
    const word months = unit.is == field::quarter ? 3 : 12 * years_in(unit.is);
    value.months = static_cast<std::int32_t>(value.months / months * months);
  }
  return value;
}

} // namespace

table time_field_functions() {
  using part = const named_field&;
  using unit = const named_unit&;
  const kernel of_local =
      partial([](frame& f, part which, word at) { return field_of_time(f, which, at, nullptr); });
  const kernel of_instant = total([](frame& f, part which, word at, const session_zone& zone) {
    return field_of_time(f, which, at, &zone);
  });
  const kernel of_interval = partial([](frame& f, part which, const time_interval& value) {
    return present{from_reading(f, field_of_interval(which, value))};
  });
  return {
      {"extract(text, timestamp) numeric", of_local},
      {"extract(text, timestamptz, zone) numeric", of_instant},
      {"extract(text, interval) numeric", of_interval},
      {"extract(text, date) numeric",
       partial([](frame& f, part which, word day) { return field_of_date(f, which, day); })},
      {"date_part(text, timestamp) float8", of_local},
      {"date_part(text, timestamptz, zone) float8", of_instant},
      {"date_part(text, interval) float8", of_interval},
      {"date_part(text, date) float8", partial([](frame& f, part which, word day) {
         return field_of_time(f, which, midnight_of(static_cast<std::int32_t>(day)), nullptr);
       })},
      {"date_trunc(text, timestamp) timestamp",
       partial([](unit to, word at) { return truncated(to.is, at, {}); })},
      {"date_trunc(text, timestamptz, zone) timestamptz",
       partial(
           [](unit to, word at, const session_zone& zone) { return truncated(to.is, at, zone); })},
      {"date_trunc(text, timestamptz, text) timestamptz",
       partial(
           [](unit to, word at, const named_zone& zone) { return truncated(to.is, at, zone); })},
      {"date_trunc(text, interval) interval",
       partial([](unit to, const time_interval& value) { return truncated(to, value); })},
  };
}

} // namespace weir::library
