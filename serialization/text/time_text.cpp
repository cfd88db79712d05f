#include <weir/serialization/text/time_text.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/digits.hpp>

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace weir {
namespace {

struct duration_unit {
  std::string_view suffix;
  duration length;
};

constexpr std::array<duration_unit, 7> duration_units{{
    {"d", std::chrono::days{1}},
    {"h", std::chrono::hours{1}},
    {"m", std::chrono::minutes{1}},
    {"s", std::chrono::seconds{1}},
    {"ms", std::chrono::milliseconds{1}},
    {"us", std::chrono::microseconds{1}},
    {"ns", duration{1}},
}};

constexpr std::size_t longest_time = 40;

/// Writes `part / whole` after a decimal point, without trailing zeros. `whole` is a power of ten.
char* put_fraction(char* to, std::uint64_t part, std::uint64_t whole) {
  if (part != 0) *to++ = '.';
  while (part != 0 && whole >= 10) {
    whole /= 10;
    *to++ = static_cast<char>('0' + part / whole);
    part %= whole;
  }
  return to;
}

char* put_two_digits(char* to, std::int64_t value) {
  to[0] = static_cast<char>('0' + value / 10);
  to[1] = static_cast<char>('0' + value % 10);
  return to + 2;
}

char* put_epoch(char* to, std::int64_t nanos, std::uint64_t unit) {
  auto magnitude = static_cast<std::uint64_t>(nanos);
  if (nanos < 0) {
    magnitude = 0 - magnitude;
    *to++ = '-';
  }
  to = put_digits(magnitude / unit, to);
  return put_fraction(to, magnitude % unit, unit);
}

char* put_rfc3339(char* to, std::int64_t nanos) {
  constexpr std::int64_t second = 1'000'000'000;
  constexpr std::int64_t seconds_a_day = 86'400;
  const std::int64_t seconds = floor_div(nanos, second);
  const std::int64_t days = floor_div(seconds, seconds_a_day);
  const std::int64_t clock = seconds - days * seconds_a_day;
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days}}};

  to = put_two_digits(to, int{date.year()} / 100);
  to = put_two_digits(to, int{date.year()} % 100);
  *to++ = '-';
  to = put_two_digits(to, unsigned{date.month()});
  *to++ = '-';
  to = put_two_digits(to, unsigned{date.day()});
  *to++ = 'T';
  to = put_two_digits(to, clock / 3600);
  *to++ = ':';
  to = put_two_digits(to, clock / 60 % 60);
  *to++ = ':';
  to = put_two_digits(to, clock % 60);
  to = put_fraction(to, static_cast<std::uint64_t>((nanos % second + second) % second), second);
  *to++ = 'Z';
  return to;
}

} // namespace

void append_time(timestamp time, std::optional<duration> unit, byte_buffer& to) {
  char* start = to.room(longest_time);
  to.grow_to(unit ? put_epoch(start, to_nanos(time), static_cast<std::uint64_t>(unit->count()))
                  : put_rfc3339(start, to_nanos(time)));
}

std::string to_string(timestamp time) {
  byte_buffer text;
  append_time(time, std::nullopt, text);
  return std::string{text.view()};
}

duration parse_duration(std::string_view text) {
  const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
  const char* end = text.data() + text.size();
  std::int64_t count = 0;
  const auto number = std::from_chars(text.data() + (has_plus ? 1 : 0), end, count);
  for (const duration_unit& unit : duration_units) {
    if (number.ec == std::errc::invalid_argument) break;
    if (std::string_view{number.ptr, end} != unit.suffix) continue;
    std::int64_t nanos = 0;
    if (number.ec != std::errc{} || __builtin_mul_overflow(count, unit.length.count(), &nanos)) {
      throw error{errc::invalid_job,
                  fmt::format("the duration '{}' is too long; the limit is 292 years", text)};
    }
    return duration{nanos};
  }
  throw error{errc::invalid_job,
              fmt::format("'{}' is not a duration; write a whole number and one of "
                          "ns us ms s m h d, such as \"30s\"",
                          text)};
}

std::string format_duration(duration span) {
  if (span == duration::zero()) return "0s";
  const auto* unit = duration_units.begin();
  while (span % unit->length != duration::zero()) ++unit;
  return fmt::format("{}{}", span / unit->length, unit->suffix);
}

} // namespace weir
