#include <weir/actors/expressions/kernels/call_frame.hpp>
#include <weir/actors/expressions/library/characters.hpp>
#include <weir/actors/expressions/library/time_format.hpp>
#include <weir/actors/expressions/library/weeks.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>

#include <fmt/core.h>

#include <charconv>

namespace weir::library {
namespace {

/// Reads a text piece by piece, as leniently as PostgreSQL does.
class template_reader {
public:
  using part = time_template::part;
  using piece = time_template::piece;

  explicit template_reader(std::string_view input) : input_{input}, rest_{input} {}

  void read(const piece& each, const piece* next) {
    if (each.shows == part::literal) return skip(each.spelling);
    skipped_ += std::ssize(take_while(rest_, is_ascii_space));
    if (rest_.empty()) return;
    if (each.shows >= part::half_of_day) {
      read_word(each);
    } else {
      const bool is_delimited =
          next == nullptr || !each.ordinal.empty() ||
          (next->shows == part::literal ? !is_ascii_digit(next->spelling.front())
                                        : next->shows >= part::half_of_day);
      read_number(each, is_delimited || each.is_tight);
      if (!each.ordinal.empty()) rest_.remove_prefix(std::min<std::size_t>(2, rest_.size()));
    }
    skipped_ = std::ssize(take_while(rest_, is_ascii_space));
  }

  std::int64_t finish(std::optional<zone_rules>& zone) {
    std::int64_t hour = get(part::hour24);
    if (has(part::hour12) || has(part::half_of_day)) {
      hour += get(part::hour12);
      if (hour < 1 || hour > 12)
        fail_row(fmt::format("hour \"{}\" is invalid for the 12-hour clock", hour));
      hour = hour % 12 + 12 * get(part::half_of_day);
    }
    check(hour >= 0 && hour < 24 && is_below(part::minute, 60) && is_below(part::second, 60) &&
          is_below(part::fraction, micros_per_second) && is_below(part::seconds_of_day, 86'400) &&
          is_below(part::zone_hour, 16) && is_below(part::zone_minute, 60));
    if (has(part::zone_hour) || has(part::zone_minute)) {
      const auto seconds =
          static_cast<std::int32_t>(get(part::zone_hour) * 3600 + get(part::zone_minute) * 60);
      zone = zone_rules{is_west_ ? -seconds : seconds};
    }
    const std::int64_t seconds =
        (hour * 60 + get(part::minute)) * 60 + get(part::second) + get(part::seconds_of_day);
    return checked_time(__int128{days()} * micros_per_day + seconds * micros_per_second +
                        get(part::fraction));
  }

private:
  [[nodiscard]] bool has(part which) const {
    return fields_[static_cast<std::size_t>(which)].has_value();
  }
  [[nodiscard]] std::int64_t get(part which) const {
    return fields_[static_cast<std::size_t>(which)].value_or(0);
  }
  [[nodiscard]] bool is_below(part which, std::int64_t bound) const {
    return get(which) >= 0 && get(which) < bound;
  }

  void set(part which, std::int64_t value, const piece& each) {
    if (get(which) != 0 && get(which) != value)
      fail_row(
          fmt::format("conflicting values for \"{}\" field in formatting string", each.spelling));
    fields_[static_cast<std::size_t>(which)] = value;
  }

  void check(bool is_in_range) const {
    if (!is_in_range) fail_row(fmt::format("date/time field value out of range: \"{}\"", input_));
  }

  [[noreturn]] void refuse(const piece& each) const {
    fail_row(fmt::format(
        "invalid value \"{}\" for \"{}\"",
        rest_.substr(0, offset_of_character(rest_, static_cast<std::int64_t>(each.width))),
        each.spelling));
  }

  static bool is_separator(char byte) {
    return byte > 0 && !is_ascii_letter(byte) && !is_ascii_digit(byte);
  }

  /// A separator stands for any one separator or none, and another character for any character.
  void skip(std::string_view literal) {
    if (rest_.empty()) return;
    if (is_separator(literal.front())) {
      --skipped_;
      if (!is_separator(rest_.front())) return;
      ++skipped_;
      rest_.remove_prefix(1);
    } else if (skipped_ > 0) {
      --skipped_;
    } else {
      take_character(rest_);
    }
  }

  void read_number(const piece& each, bool is_delimited) {
    if (each.shows == part::zone_hour) {
      const bool has_sign = rest_.find_first_of("+-") == 0;
      is_west_ = has_sign ? rest_.front() == '-'
                          : rest_.data() != input_.data() && rest_.data()[-1] == '-';
      if (has_sign) rest_.remove_prefix(1);
    }
    if (each.shows == part::century || each.shows == part::week_of_month ||
        each.shows == part::iso_day || (each.shows == part::year && each.width == 5))
      unsupported(each);
    const std::string_view digits = is_delimited ? rest_ : rest_.substr(0, each.width);
    std::int32_t value = 0;
    const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    const auto size = static_cast<std::size_t>(read.ptr - digits.data());
    if (read.ec != std::errc{} || (!is_delimited && size < each.width)) refuse(each);
    rest_.remove_prefix(size);
    if (each.shows == part::fraction) {
      return set(each.shows, value * word_powers[6 - std::min(size, each.width)], each);
    }
    if ((each.shows == part::year || each.shows == part::iso_year) && each.width < 4 && size < 4)
      value += value < 70 ? 2000 : value < 100 ? 1900 : value < 520 ? 2000 : 1000;
    set(each.shows, value, each);
  }

  [[noreturn]] static void unsupported(const piece& each) {
    fail_row(fmt::format("formatting field \"{}\" is only supported in to_char", each.spelling));
  }

  template <std::size_t Size>
  std::int64_t take_name(const std::array<std::string_view, Size>& names, const piece& each) {
    for (std::size_t index = 0; index < Size; ++index) {
      const std::string_view name = names[index].substr(0, each.width);
      if (!equal_ignoring_case(rest_.substr(0, name.size()), name)) continue;
      rest_.remove_prefix(name.size());
      return static_cast<std::int64_t>(index);
    }
    refuse(each);
  }

  void read_word(const piece& each) {
    using pair = std::array<std::string_view, 2>;
    const bool has_dots = each.width == 4;
    switch (each.shows) {
    case part::half_of_day:
      return set(each.shows, take_name(has_dots ? pair{"A.M.", "P.M."} : pair{"AM", "PM"}, each),
                 each);
    case part::era:
      return set(each.shows, take_name(has_dots ? pair{"A.D.", "B.C."} : pair{"AD", "BC"}, each),
                 each);
    case part::month_name: return set(part::month, take_name(month_names, each) + 1, each);
    case part::day_name: return set(each.shows, take_name(weekday_names, each), each);
    default: unsupported(each);
    }
  }

  [[nodiscard]] std::int64_t days() const {
    if (has(part::julian)) return get(part::julian) - 2'440'588;
    if (has(part::iso_year) && !has(part::iso_week))
      return days_from_civil({get(part::iso_year), 1, 1});
    if (has(part::iso_week)) {
      if (has(part::year) || has(part::month) || has(part::day))
        fail_row("invalid combination of date conventions");
      const std::int64_t in_first_week = days_from_civil({get(part::iso_year), 1, 4});
      return in_first_week - (weekday_of(in_first_week) + 6) % 7 +
             7 * std::max<std::int64_t>(get(part::iso_week) - 1, 0) +
             std::max<std::int64_t>(get(part::iso_weekday) - 1, 0);
    }
    std::int64_t year = get(part::era) == 1 ? -get(part::year) : get(part::year);
    if (year < 0) ++year;
    check(is_below(part::month, 13) && is_below(part::day, 32));
    const civil_date date{year, std::max(static_cast<int>(get(part::month)), 1),
                          std::max(static_cast<int>(get(part::day)), 1)};
    check(date.day <= days_in_month(year, date.month));
    const std::int64_t into_year =
        has(part::week) ? 7 * get(part::week) - 6 : get(part::day_of_year);
    if (into_year == 0 || has(part::day)) return days_from_civil(date);
    check(into_year > 0 && into_year <= 337 + days_in_month(year, 2));
    return days_from_civil({year, 1, 1}) + into_year - 1;
  }

  std::string_view input_;
  std::string_view rest_;
  std::array<std::optional<std::int64_t>, static_cast<std::size_t>(part::offset) + 1> fields_{};
  bool is_west_ = false;
  /// How many more characters were skipped than the template has asked for.
  std::int64_t skipped_ = 0;
};

} // namespace

std::int64_t time_template::read(std::string_view input, std::optional<zone_rules>& zone) const {
  template_reader reader{input};
  for (std::size_t index = 0; index < pieces_.size(); ++index)
    reader.read(pieces_[index], index + 1 < pieces_.size() ? &pieces_[index + 1] : nullptr);
  return reader.finish(zone);
}

} // namespace weir::library
