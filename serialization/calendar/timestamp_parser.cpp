#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>

#include <charconv>
#include <cmath>
#include <utility>

namespace weir {
namespace {

/// Large values stay large, and so out of every field's range.
std::int64_t value_of_digits(std::string_view digits) {
  std::int64_t value = 0;
  for (const char digit : digits)
    value = std::min<std::int64_t>(value * 10 + (digit - '0'), INT32_MAX);
  return value;
}

/// From 1, by a whole name or its first three letters; otherwise 0.
template <std::size_t Size>
int place_of_name(std::string_view word, const std::array<std::string_view, Size>& names) {
  for (std::size_t index = 0; index < Size; ++index) {
    if (equal_ignoring_case(word, names[index].substr(0, word.size() == 3 ? 3 : 9)))
      return static_cast<int>(index) + 1;
  }
  return 0;
}

int month_named(std::string_view word) {
  return equal_ignoring_case(word, "sept") ? 9 : place_of_name(word, month_names);
}

/// What a text says, before a zone is applied.
struct written_time {
  std::int64_t days = 0;
  std::int64_t clock = 0;
  std::optional<zone_rules> zone;
  /// -1 or 1 for the infinities.
  int infinity = 0;
};

/// Reads fields in any order that PostgreSQL finds unambiguous.
class timestamp_reader {
public:
  timestamp_reader(std::string_view text, written_time& result) : rest_{text}, result_{result} {}

  calendar_verdict read() {
    for (;;) {
      take_while(rest_, [](char byte) { return is_ascii_space(byte) || byte == ','; });
      if (rest_.empty()) return finish();
      const char first = rest_.front();
      const bool is_good = is_ascii_digit(first)    ? read_digits()
                           : is_ascii_letter(first) ? read_word()
                                                    : read_offset();
      if (!is_good) return failure_;
    }
  }

private:
  bool fail(calendar_verdict why) {
    failure_ = why;
    return false;
  }

  [[nodiscard]] std::size_t date_parts() const { return numbers_ + (month_ != 0 ? 1 : 0); }

  bool add_date_part(std::string_view part) {
    if (part.empty() || date_parts() == 3) return false;
    if (is_ascii_digit(part.front())) {
      number_[numbers_++] = part;
      return true;
    }
    return month_ == 0 && (month_ = month_named(part)) != 0;
  }

  /// The rest of `2024-05-06`, `5/6/2024` or `06-May-2024`.
  bool read_date(std::string_view first) {
    const char separator = rest_.front();
    if (date_parts() != 0 || !add_date_part(first)) return false;
    while (date_parts() < 3 && take_byte(rest_, separator)) {
      const std::string_view digits = take_while(rest_, is_ascii_digit);
      if (!add_date_part(digits.empty() ? take_while(rest_, is_ascii_letter) : digits))
        return false;
    }
    return date_parts() == 3;
  }

  bool set_clock(std::string_view hours, std::string_view minutes, std::string_view seconds) {
    if (std::exchange(has_clock_, true)) return false;
    hour_ = value_of_digits(hours);
    const std::int64_t minute = value_of_digits(minutes);
    const std::int64_t second = value_of_digits(seconds);
    result_.clock = (minute * 60 + second) * micros_per_second;
    if (!seconds.empty()) result_.clock += take_second_fraction(rest_);
    return (minute < 60 && second <= 60) || fail(calendar_verdict::field_out_of_range);
  }

  bool read_digits() {
    const std::string_view digits = take_while(rest_, is_ascii_digit);
    if (take_byte(rest_, ':')) {
      const std::string_view minutes = take_while(rest_, is_ascii_digit);
      return set_clock(digits, minutes,
                       take_byte(rest_, ':') ? take_while(rest_, is_ascii_digit) : "");
    }
    if (date_parts() == 3) {
      return (digits.size() == 4 || digits.size() == 6) &&
             set_clock(digits.substr(0, 2), digits.substr(2, 2), digits.substr(4));
    }
    if (date_parts() == 0 && rest_.find_first_of("-/.") == 0) return read_date(digits);
    if (date_parts() != 0 || digits.size() < 6) return add_date_part(digits);
    const std::size_t year = digits.size() - 4;
    number_ = {digits.substr(0, year), digits.substr(year, 2), digits.substr(year + 2)};
    numbers_ = 3;
    year_is_first_ = true;
    return true;
  }

  bool read_word() {
    const char* start = rest_.data();
    const std::string_view word = take_while(rest_, is_ascii_letter);
    const auto is = [word](std::string_view other) { return equal_ignoring_case(word, other); };
    if (is("t")) return date_parts() == 3 && !rest_.empty();
    if (is("am") || is("pm")) return std::exchange(half_, is("am") ? 0 : 12) < 0;
    if (is("bc") || is("ad")) return std::exchange(era_, is("bc") ? -1 : 1) == 0;
    if (is("at") || is("on") || place_of_name(word, weekday_names) != 0) return true;
    if (is("now") || is("today") || is("tomorrow") || is("yesterday"))
      return fail(calendar_verdict::depends_on_clock);
    if (month_named(word) != 0)
      return rest_.find_first_of("-/.") == 0 ? read_date(word) : add_date_part(word);

    const std::string_view more = take_while(rest_, [](char byte) {
      return is_ascii_letter(byte) || is_ascii_digit(byte) ||
             std::string_view{"/_+-:"}.find(byte) != std::string_view::npos;
    });
    if (result_.zone) return false;
    result_.zone = zone_rules::find({start, rest_.data()});
    return result_.zone || (more.starts_with('/') && fail(calendar_verdict::unknown_zone));
  }

  bool read_offset() {
    const bool is_west = take_byte(rest_, '-');
    if (result_.zone || (!is_west && !take_byte(rest_, '+'))) return false;
    take_while(rest_, is_ascii_space);
    const std::optional<std::int32_t> seconds = take_zone_offset(rest_);
    if (!seconds) return false;
    result_.zone = zone_rules{is_west ? -*seconds : *seconds};
    return *seconds < 16 * 3600 || fail(calendar_verdict::field_out_of_range);
  }

  calendar_verdict finish() {
    if (date_parts() != 3) return calendar_verdict::malformed;
    const bool year_is_first = year_is_first_ || number_[0].size() > 2;
    const std::string_view year = number_[year_is_first ? 0 : numbers_ - 1];
    const std::size_t next = year_is_first ? 1 : 0;
    civil_date date{value_of_digits(year),
                    month_ != 0 ? month_ : static_cast<int>(value_of_digits(number_[next])),
                    static_cast<int>(value_of_digits(number_[month_ != 0 ? next : next + 1]))};
    if (year.size() <= 2 && era_ >= 0) date.year += date.year < 70 ? 2000 : 1900;
    if (date.year == 0 || (half_ >= 0 && hour_ > 12)) return calendar_verdict::field_out_of_range;
    if (era_ < 0) date.year = 1 - date.year;
    if (half_ >= 0) hour_ = hour_ % 12 + half_;
    result_.clock += hour_ * micros_per_hour;
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > days_in_month(date.year, date.month) || result_.clock > micros_per_day)
      return calendar_verdict::field_out_of_range;
    result_.days = days_from_civil(date);
    return calendar_verdict::good;
  }

  std::string_view rest_;
  written_time& result_;
  calendar_verdict failure_ = calendar_verdict::malformed;
  std::array<std::string_view, 3> number_{};
  std::size_t numbers_ = 0;
  bool year_is_first_ = false;
  int month_ = 0;
  bool has_clock_ = false;
  std::int64_t hour_ = 0;
  int half_ = -1;
  int era_ = 0;
};

/// Reads `YYYY-MM-DD[ HH:MM:SS[.F][Z|+00|+00:00]]`, and leaves all else to the general reader.
bool read_usual_time(std::string_view text, written_time& result, bool& is_utc) {
  if (text.size() != 10 && text.size() < 19) return false;
  bool is_good = text[4] == '-' && text[7] == '-';
  const auto pair = [&](std::size_t place) {
    is_good &= is_ascii_digit(text[place]) && is_ascii_digit(text[place + 1]);
    return (text[place] - '0') * 10 + (text[place + 1] - '0');
  };
  const civil_date date{pair(0) * 100 + pair(2), pair(5), pair(8)};
  if (!is_good || date.year == 0 || date.month < 1 || date.month > 12 || date.day < 1 ||
      (date.day > 28 && date.day > days_in_month(date.year, date.month)))
    return false;
  result.days = days_from_civil(date);
  if (text.size() == 10) return true;

  const int hour = pair(11);
  const int minute = pair(14);
  const int second = pair(17);
  if (!is_good || (text[10] != 'T' && text[10] != ' ') || text[13] != ':' || text[16] != ':' ||
      hour > 23 || minute > 59 || second > 59)
    return false;
  text.remove_prefix(19);
  result.clock = ((hour * 60 + minute) * 60 + second) * micros_per_second;
  result.clock += take_second_fraction(text);
  is_utc = text == "Z" || text == "+00" || text == "+00:00";
  return is_utc || text.empty();
}

calendar_verdict read_written_time(std::string_view text, written_time& result) {
  bool is_utc = false;
  if (read_usual_time(text, result, is_utc)) {
    if (is_utc) result.zone.emplace();
    return calendar_verdict::good;
  }
  result = {};
  text = ascii_trimmed(text);
  if (equal_ignoring_case(text, "epoch")) {
    result.zone.emplace();
  } else if (equal_ignoring_case(text, "infinity") || equal_ignoring_case(text, "-infinity")) {
    result.infinity = text.starts_with('-') ? -1 : 1;
  } else {
    return timestamp_reader{text, result}.read();
  }
  return calendar_verdict::good;
}

} // namespace

std::optional<std::int32_t> take_zone_offset(std::string_view& text) {
  const std::string_view digits = take_while(text, is_ascii_digit);
  if (digits.empty() || digits.size() > 4) return std::nullopt;
  std::int64_t hours = value_of_digits(digits);
  std::int64_t minutes = 0;
  std::int64_t seconds = 0;
  if (take_byte(text, ':')) {
    minutes = value_of_digits(take_while(text, is_ascii_digit));
    if (take_byte(text, ':')) seconds = value_of_digits(take_while(text, is_ascii_digit));
  } else if (digits.size() > 2) {
    minutes = hours % 100;
    hours /= 100;
  }
  if (hours > 99 || minutes > 59 || seconds > 59) return std::nullopt;
  return static_cast<std::int32_t>((hours * 60 + minutes) * 60 + seconds);
}

std::int64_t take_second_fraction(std::string_view& text) {
  const char* start = text.data();
  if (!take_byte(text, '.')) return 0;
  const std::string_view digits = take_while(text, is_ascii_digit);
  if (digits.size() > 6) {
    double fraction = 0;
    std::from_chars(start, text.data(), fraction);
    return std::llrint(fraction * 1e6);
  }
  std::int64_t micros = value_of_digits(digits);
  for (std::size_t place = digits.size(); place < 6; ++place) micros *= 10;
  return micros;
}

calendar_verdict parse_date(std::string_view text, std::int32_t& days) {
  written_time found;
  const calendar_verdict verdict = read_written_time(text, found);
  if (verdict != calendar_verdict::good) return verdict;
  if (!is_date_in_range(found.days)) return calendar_verdict::out_of_range;
  days = found.infinity == 0  ? static_cast<std::int32_t>(found.days)
         : found.infinity < 0 ? INT32_MIN
                              : INT32_MAX;
  return verdict;
}

calendar_verdict parse_timestamp(std::string_view text, const zone_rules* zone,
                                 std::int64_t& micros) {
  written_time found;
  const calendar_verdict verdict = read_written_time(text, found);
  if (verdict != calendar_verdict::good) return verdict;
  if (found.infinity != 0) {
    micros = found.infinity < 0 ? INT64_MIN : INT64_MAX;
    return verdict;
  }
  const __int128 local = __int128{found.days} * micros_per_day + found.clock;
  // A zone can bring a time that is just outside the range into it.
  if (!is_time_in_range(local + micros_per_day) && !is_time_in_range(local - micros_per_day))
    return calendar_verdict::out_of_range;
  micros = static_cast<std::int64_t>(local);
  if (zone != nullptr) micros = (found.zone ? *found.zone : *zone).to_utc(micros);
  return is_time_in_range(micros) ? verdict : calendar_verdict::out_of_range;
}

} // namespace weir
