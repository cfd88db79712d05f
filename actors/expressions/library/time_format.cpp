#include <weir/actors/expressions/library/time_format.hpp>

#include <weir/actors/expressions/kernels/call_frame.hpp>
#include <weir/actors/expressions/library/characters.hpp>
#include <weir/actors/expressions/library/weeks.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>

#include <fmt/core.h>

namespace weir::library {
namespace {

using template_part = time_template::part;

struct template_keyword {
  std::string_view spelling;
  template_part shows;
  std::size_t width;
};

/// Takes the longest keyword, in capitals or in lower case, or a name with a capital first.
const template_keyword* take_keyword(std::string_view& rest) {
  using enum time_template::part;
  static constexpr template_keyword keywords[]{{"HH24", hour24, 2},
                                               {"HH12", hour12, 2},
                                               {"HH", hour12, 2},
                                               {"MI", minute, 2},
                                               {"SSSSS", seconds_of_day, 1},
                                               {"SSSS", seconds_of_day, 1},
                                               {"SS", second, 2},
                                               {"MS", fraction, 3},
                                               {"US", fraction, 6},
                                               {"FF1", fraction, 1},
                                               {"FF2", fraction, 2},
                                               {"FF3", fraction, 3},
                                               {"FF4", fraction, 4},
                                               {"FF5", fraction, 5},
                                               {"FF6", fraction, 6},
                                               {"AM", half_of_day, 2},
                                               {"PM", half_of_day, 2},
                                               {"A.M.", half_of_day, 4},
                                               {"P.M.", half_of_day, 4},
                                               {"BC", era, 2},
                                               {"AD", era, 2},
                                               {"B.C.", era, 4},
                                               {"A.D.", era, 4},
                                               {"Y,YYY", year, 5},
                                               {"YYYY", year, 4},
                                               {"YYY", year, 3},
                                               {"YY", year, 2},
                                               {"Y", year, 1},
                                               {"IYYY", iso_year, 4},
                                               {"IYY", iso_year, 3},
                                               {"IY", iso_year, 2},
                                               {"IDDD", iso_day, 3},
                                               {"ID", iso_weekday, 1},
                                               {"IW", iso_week, 2},
                                               {"I", iso_year, 1},
                                               {"MONTH", month_name, 9},
                                               {"MON", month_name, 3},
                                               {"MM", month, 2},
                                               {"DAY", day_name, 9},
                                               {"DY", day_name, 3},
                                               {"DDD", day_of_year, 3},
                                               {"DD", day, 2},
                                               {"D", weekday, 1},
                                               {"WW", week, 2},
                                               {"W", week_of_month, 1},
                                               {"CC", century, 2},
                                               {"J", julian, 1},
                                               {"Q", quarter, 1},
                                               {"RM", roman_month, 4},
                                               {"TZH", zone_hour, 2},
                                               {"TZM", zone_minute, 2},
                                               {"TZ", zone_name, 0},
                                               {"OF", offset, 0}};
  for (const template_keyword& each : keywords) {
    std::string lowered = ascii_lowered(each.spelling);
    bool is_found = rest.starts_with(each.spelling) || rest.starts_with(lowered);
    lowered.front() = each.spelling.front();
    is_found |= (each.shows == month_name || each.shows == day_name) && rest.starts_with(lowered);
    if (!is_found) continue;
    rest.remove_prefix(each.spelling.size());
    return &each;
  }
  return nullptr;
}

/// The fields of a time, or of an interval.
struct shown_time {
  civil_date date;
  std::int64_t days = 0;
  std::int64_t clock = 0;
  std::int32_t offset = 0;
  bool is_interval = false;
};

std::int64_t shown_number(const time_template::piece& piece, const shown_time& at) {
  using enum time_template::part;
  const auto year_digits = [&](std::int64_t full) {
    if (full <= 0 && !at.is_interval) full = 1 - full;
    return piece.width < 4 ? full % word_powers[piece.width] : full;
  };
  const auto days_into_year = [&] { return at.days - days_from_civil({at.date.year, 1, 1}); };
  const int days_into_week = piece.shows >= weekday ? (weekday_of(at.days) + 6) % 7 : 0;
  switch (piece.shows) {
  case hour24: return at.clock / micros_per_hour;
  case hour12: return at.clock / micros_per_hour % 12 == 0 ? 12 : at.clock / micros_per_hour % 12;
  case minute: return at.clock / micros_per_minute % 60;
  case second: return at.clock / micros_per_second % 60;
  case fraction: return at.clock % micros_per_second / word_powers[6 - piece.width];
  case seconds_of_day: return at.clock / micros_per_second;
  case year: return year_digits(at.date.year);
  case month: return at.date.month;
  case day: return at.date.day;
  case day_of_year: return days_into_year() + 1;
  case weekday: return weekday_of(at.days) + 1;
  case iso_weekday: return days_into_week + 1;
  case week_of_month: return (at.date.day - 1) / 7 + 1;
  case week: return days_into_year() / 7 + 1;
  case iso_week: return iso_week_of(at.days).week;
  case iso_year: return year_digits(iso_week_of(at.days).year);
  case iso_day: return (iso_week_of(at.days).week - 1) * 7 + days_into_week + 1;
  case century: return at.date.year > 0 ? (at.date.year + 99) / 100 : at.date.year / 100 - 1;
  case julian: return at.days + 2'440'588;
  case quarter: return (at.date.month + 2) / 3;
  case zone_hour: return std::abs(at.offset) / 3600;
  default: return std::abs(at.offset) / 60 % 60;
  }
}

void write_number(const time_template::piece& piece, const shown_time& at, byte_buffer& to) {
  const std::int64_t value = shown_number(piece, at);
  const auto size = static_cast<std::uint64_t>(std::abs(value));
  if (piece.shows == template_part::zone_hour) to.push_back(at.offset < 0 ? '-' : '+');
  if (value < 0) to.push_back('-');
  if (piece.width == 5 && piece.shows == template_part::year) {
    to.append(fmt::format("{},{:03}", size / 1000, size % 1000));
  } else {
    const bool is_padded = !piece.is_tight || piece.shows == template_part::fraction ||
                           piece.shows >= template_part::zone_hour;
    const bool counts_sign =
        value < 0 && (piece.shows == template_part::day || piece.shows == template_part::fraction);
    append_padded(size, is_padded ? piece.width - (counts_sign ? 1 : 0) : 1, to);
  }
  if (piece.ordinal.empty()) return;
  const std::size_t last = size / 10 % 10 == 1 || size % 10 > 3 ? 0 : size % 10;
  append_in_case(std::array{"th", "st", "nd", "rd"}.at(last),
                 piece.ordinal == "TH" ? letter_case::upper : letter_case::lower, to);
}

void write_word(const time_template::piece& piece, const shown_time& at, std::string_view zone,
                byte_buffer& to) {
  using enum time_template::part;
  constexpr std::array numerals{"I",   "II",   "III", "IV", "V",  "VI",
                                "VII", "VIII", "IX",  "X",  "XI", "XII"};
  if (piece.shows == offset) {
    const int minutes = std::abs(at.offset) / 60;
    to.push_back(at.offset < 0 ? '-' : '+');
    append_padded(static_cast<std::uint64_t>(minutes / 60), piece.is_tight ? 1 : 2, to);
    if (at.offset % 3600 != 0) to.append(fmt::format(":{:02}", minutes % 60));
    return;
  }
  const bool has_dots = piece.width == 4;
  std::string_view name = zone;
  if (piece.shows == half_of_day)
    name = at.clock / micros_per_hour % 24 < 12 ? (has_dots ? "A.M." : "AM")
                                                : (has_dots ? "P.M." : "PM");
  if (piece.shows == era)
    name = at.date.year > 0 ? (has_dots ? "A.D." : "AD") : (has_dots ? "B.C." : "BC");
  if (piece.shows == day_name)
    name = weekday_names.at(static_cast<std::size_t>(weekday_of(at.days))).substr(0, piece.width);
  if (piece.shows == month_name)
    name = month_names.at(static_cast<std::size_t>(at.date.month - 1)).substr(0, piece.width);
  if (piece.shows == roman_month) name = numerals.at(static_cast<std::size_t>(at.date.month - 1));
  append_in_case(name,
                 is_ascii_lower(piece.spelling[0])   ? letter_case::lower
                 : is_ascii_lower(piece.spelling[1]) ? letter_case::title
                                                     : letter_case::upper,
                 to);
  for (std::size_t size = name.size(); !piece.is_tight && size < piece.width; ++size)
    to.push_back(' ');
}

void write_pieces(const std::vector<time_template::piece>& pieces, const shown_time& at,
                  const zone_rules* zone, std::int64_t micros, byte_buffer& to) {
  for (const time_template::piece& each : pieces) {
    if (at.is_interval && each.shows > template_part::day &&
        each.shows != template_part::half_of_day)
      fail_row("invalid format specification for an interval value");
    if (each.shows == template_part::literal) {
      to.append(each.spelling);
    } else if (each.shows < template_part::half_of_day) {
      write_number(each, at, to);
    } else {
      const bool names_zone = each.shows == template_part::zone_name && zone != nullptr;
      write_word(each, at, names_zone ? zone->abbreviation_at(micros) : "", to);
    }
  }
}

} // namespace

time_template::time_template(std::string_view written) {
  const auto take = [&written](std::string_view capitals) {
    const std::string_view start = written.substr(0, capitals.size());
    const bool is_found = start == capitals || start == ascii_lowered(capitals);
    if (is_found) written.remove_prefix(capitals.size());
    return is_found ? start : std::string_view{};
  };
  const auto add_literal = [&] {
    pieces_.push_back({.spelling = std::string{take_character(written)}});
  };
  while (!written.empty()) {
    if (!take("FX").empty()) continue;
    const bool is_tight = !take("FM").empty() || !take("TM").empty();
    const char* start = written.data();
    if (const template_keyword* keyword = take_keyword(written)) {
      pieces_.push_back({keyword->shows, keyword->width, {start, written.data()}, is_tight});
      pieces_.back().ordinal = take("TH");
    } else if (take_byte(written, '"')) {
      while (!written.empty() && !take_byte(written, '"')) {
        if (written.size() > 1) take_byte(written, '\\');
        add_literal();
      }
    } else if (!written.empty()) {
      if (written.starts_with("\\\"")) written.remove_prefix(1);
      add_literal();
    }
  }
}

void time_template::write(std::int64_t micros, const zone_rules* zone, byte_buffer& to) const {
  const std::int32_t offset = zone != nullptr ? zone->offset_at(micros) : 0;
  const std::int64_t local = micros + offset * micros_per_second;
  const std::int64_t days = floor_div(local, micros_per_day);
  write_pieces(pieces_, {civil_from_days(days), days, local - days * micros_per_day, offset}, zone,
               micros, to);
}

std::int64_t time_template::resolution() const {
  std::int64_t least = micros_per_day;
  for (const piece& each : pieces_) {
    switch (each.shows) {
    case part::fraction:
    case part::zone_name: return 1;
    case part::second:
    case part::seconds_of_day: least = std::min(least, micros_per_second); break;
    case part::minute: least = std::min(least, micros_per_minute); break;
    case part::hour24:
    case part::hour12:
    case part::half_of_day: least = std::min(least, micros_per_hour); break;
    default: break;
    }
  }
  return least;
}

void time_template::write(const time_interval& value, byte_buffer& to) const {
  const civil_date fields{value.months / 12, value.months % 12, value.days};
  write_pieces(pieces_, {.date = fields, .clock = value.micros, .is_interval = true}, nullptr, 0,
               to);
}

} // namespace weir::library
