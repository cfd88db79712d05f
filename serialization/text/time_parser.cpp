#include <weir/serialization/text/time_parser.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/time_pattern.hpp>

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

// Wide enough for any year, so that a time out of range is noticed before it can wrap.
__extension__ using wide_nanos = __int128;

bool narrow_time(wide_nanos nanos, timestamp& time) {
  if (nanos <= to_nanos(start_of_time) || nanos >= to_nanos(end_of_time)) return false;
  time = from_nanos(static_cast<std::int64_t>(nanos));
  return true;
}

struct written_time {
  int year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0;
  int nanos = 0;
  std::optional<int> offset_minutes;

  [[nodiscard]] std::chrono::year_month_day date() const {
    return std::chrono::year{year} / month / day;
  }

  /// Admits a leap second, and 24:00 for the end of a day.
  [[nodiscard]] bool exists() const {
    const bool end_of_day = hour == 24 && minute == 0 && second == 0 && nanos == 0;
    return date().ok() && (hour < 24 || end_of_day) && minute < 60 && second <= 60;
  }
};

/// ISO 8601, and the looser forms that keep its order of year, month and day.
class iso_scanner {
public:
  explicit iso_scanner(std::string_view text) : rest_{text} {}

  bool scan(written_time& time) {
    if (!number(4, 4, time.year) || rest_.empty()) return false;
    const char separator = rest_.front();
    if (take('-') || take('/') || take('.')) {
      if (!number(1, 2, time.month) || !take(separator) || !number(1, 2, time.day)) return false;
      if (rest_.empty()) return true;
    } else if (!number(2, 2, time.month) || !number(2, 2, time.day)) {
      return false;
    }
    return (take('T') || take(' ') || take('t')) && clock(time) && offset(time) && rest_.empty();
  }

private:
  bool clock(written_time& time) {
    const bool has_colons = rest_.size() > 2 && (rest_[2] == ':' || rest_[1] == ':');
    if (!number(has_colons ? 1 : 2, 2, time.hour)) return false;
    for (int* part : {&time.minute, &time.second}) {
      if (has_colons ? !take(':') : !at_digit()) return true;
      if (!number(2, 2, *part)) return false;
    }
    if (!take('.') && !take(',')) return true;
    if (!at_digit()) return false;
    for (int weight = 100'000'000; at_digit(); weight /= 10) time.nanos += weight * take_digit();
    return true;
  }

  bool offset(written_time& time) {
    take(' ');
    if (rest_.empty()) return true;
    time.offset_minutes = 0;
    if (take('Z') || take('z')) return true;
    if (rest_ == "UTC" || rest_ == "GMT") {
      rest_ = {};
      return true;
    }
    const bool west = take('-');
    int hours = 0;
    int minutes = 0;
    if ((!west && !take('+')) || !number(1, 2, hours)) return false;
    if ((take(':') || at_digit()) && !number(2, 2, minutes)) return false;
    time.offset_minutes = (hours * 60 + minutes) * (west ? -1 : 1);
    return hours < 24 && minutes < 60;
  }

  bool take(char byte) {
    const bool found = rest_.starts_with(byte);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  [[nodiscard]] bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }

  int take_digit() {
    const int digit = rest_.front() - '0';
    rest_.remove_prefix(1);
    return digit;
  }

  bool number(int fewest_digits, int most_digits, int& value) {
    int digits = 0;
    for (; digits < most_digits && at_digit(); ++digits) value = value * 10 + take_digit();
    return digits >= fewest_digits;
  }

  std::string_view rest_;
};

/// `text` with a zero before the one-digit hour of its last offset, as in `+5:30`.
std::string with_padded_offset(std::string_view text) {
  std::string padded{text};
  const std::size_t sign = text.find_last_of("+-");
  const auto digit_at = [&](std::size_t at) { return at < text.size() && is_digit(text[at]); };
  if (sign != std::string_view::npos && digit_at(sign + 1) && !digit_at(sign + 2))
    padded.insert(sign + 1, 1, '0');
  return padded;
}

} // namespace

struct time_parser::zone {
  cctz::time_zone rules;
};

time_parser::time_parser(time_format format)
    : format_{std::move(format)}, cctz_patterns_{cctz_patterns_for(format_.pattern)} {
  if (!format_.timezone.empty()) {
    zone found;
    // "localtime" would make results depend on the machine.
    if (format_.timezone == "localtime" || !cctz::load_time_zone(format_.timezone, &found.rules)) {
      throw error{errc::invalid_job,
                  fmt::format("unknown timezone '{}'; use an IANA name such as 'Europe/Berlin', "
                              "and see that the tzdata package is installed",
                              format_.timezone)};
    }
    zone_ = std::make_shared<zone>(found);
  }
  if (!format_.unit) return;
  std::int64_t rest = format_.unit->count();
  for (; rest >= 10 && rest % 10 == 0; rest /= 10) ++unit_power_;
  if (rest != 1) throw error{errc::invalid_job, "time_unit must be one of s, ms, us and ns"};
  if (!format_.pattern.empty()) {
    throw error{errc::invalid_job, "time_unit is for epoch numbers and time_format for written "
                                   "dates; set only one of them"};
  }
  unit_ = static_cast<std::uint64_t>(format_.unit->count());
  most_units_ = (INT64_MAX - 1) / unit_;
}

time_parser::verdict time_parser::read(std::string_view text, timestamp& time) const {
  text = trimmed(text);
  if (!cctz_patterns_.empty()) return read_pattern(text, time);
  if (unit_ == 0) return read_iso(text, time);
  const scaled_decimal number = read_decimal(text, unit_power_);
  if (number.status == scaled_decimal::outcome::not_a_number) return read_iso(text, time);
  const bool fits = number.status != scaled_decimal::outcome::out_of_range;
  return fits && narrow_time(number.value, time) ? verdict::good : verdict::out_of_range;
}

time_parser::verdict time_parser::read_iso(std::string_view text, timestamp& time) const {
  written_time written;
  if (!iso_scanner{text}.scan(written)) return verdict::malformed;
  if (!written.exists()) return verdict::no_such_date;
  std::chrono::sys_seconds whole;
  if (zone_ && !written.offset_minutes) {
    const cctz::civil_second local{written.year, written.month,  written.day,
                                   written.hour, written.minute, written.second};
    whole = zone_->rules.lookup(local).pre;
  } else {
    whole = std::chrono::sys_days{written.date()} + std::chrono::hours{written.hour} +
            std::chrono::minutes{written.minute - written.offset_minutes.value_or(0)} +
            std::chrono::seconds{written.second};
  }
  const wide_nanos nanos = wide_nanos{whole.time_since_epoch().count()} * std::nano::den;
  return narrow_time(nanos + written.nanos, time) ? verdict::good : verdict::out_of_range;
}

time_parser::verdict time_parser::read_pattern(std::string_view text, timestamp& time) const {
  cctz::time_point<std::chrono::duration<wide_nanos, std::nano>> found;
  const auto reads = [&](const std::string& written) {
    return std::ranges::any_of(cctz_patterns_, [&](const std::string& pattern) {
      return cctz::parse(pattern, written, zone_ ? zone_->rules : cctz::utc_time_zone(), &found);
    });
  };
  if (text.find('\0') != std::string_view::npos ||
      !(reads(std::string{text}) || reads(with_padded_offset(text)))) {
    return verdict::malformed;
  }
  return narrow_time(found.time_since_epoch().count(), time) ? verdict::good
                                                             : verdict::out_of_range;
}

std::string time_parser::explain(std::string_view text) const {
  timestamp ignored;
  const verdict found = read(text, ignored);
  const std::string value = excerpt(text);
  const bool is_number =
      read_decimal(trimmed(text), 0).status != scaled_decimal::outcome::not_a_number;
  if (found == verdict::no_such_date) return value + " is a date or time that does not exist";
  if (found == verdict::out_of_range) {
    return value + " is outside the years 1678 to 2261" +
           (is_number && unit_ != 0 ? "; is time_unit right?" : "");
  }
  if (!format_.pattern.empty()) {
    return fmt::format("{} is not a time in time_format '{}'", value, format_.pattern);
  }
  if (is_number) {
    return value + " is a number, and its unit is never guessed; set time_unit to s, ms, us or ns";
  }
  if (unit_ != 0) {
    return value + " is not the plain number that time_unit asks for; for written dates set "
                   "time_format instead";
  }
  return value + " is not an ISO 8601 time such as 2024-04-03T10:00:00Z, and other forms are "
                 "never guessed; set time_format, such as \"%d/%m/%Y %H:%M\"";
}

} // namespace weir
