#pragma once

// The quick way to read a time: the one spelling of ISO 8601 that programs write, a word at a time.

#include <weir/serialization/text/digits.hpp>

#include <array>

namespace weir {

/// How a time was written.
enum class time_spelling : std::uint8_t {
  other,  ///< It needs a closer look.
  count,  ///< A whole number of units.
  local,  ///< Without an offset. It was read as UTC.
  utc,    ///< With `Z`.
  offset, ///< With an offset, which was applied.
};

namespace detail {

/// Reads eight bytes like `pattern`, which has a `0` for each digit. Byte i of the result is the
/// number of the two digits from place i on. Sets a top bit in `flaws` if the text differs.
[[gnu::always_inline]] inline std::uint64_t
read_digit_pairs(const char* from, std::string_view pattern, std::uint64_t& flaws) {
  const auto wanted = load<std::uint64_t>(pattern.data());
  const std::uint64_t marks = ((wanted ^ each_byte('0')) + each_byte(0x7F)) >> 7U & each_byte(1);
  const std::uint64_t word = load<std::uint64_t>(from) ^ wanted;
  flaws |= (word + each_byte(0x76) + 9 * marks) | word;
  return word * 10 + (word >> 8U);
}

constexpr std::uint32_t byte_at(std::uint64_t word, unsigned place) {
  return static_cast<std::uint32_t>(word >> 8 * place) & 0xFFU;
}

/// Takes `Z`, `+02` or `+02:00` off the end of a text that has a date and a clock.
[[gnu::always_inline]] inline time_spelling take_iso_offset(std::string_view& text,
                                                            std::int64_t& seconds_east) {
  if (text.back() == 'Z') {
    text.remove_suffix(1);
    return time_spelling::utc;
  }
  const auto has_sign = [&](std::size_t size) {
    const char byte = text[text.size() - size];
    return byte == '+' || byte == '-';
  };
  if (!has_sign(3) && !has_sign(6)) return time_spelling::local;
  const std::string_view offset = text.substr(text.size() - (has_sign(3) ? 3 : 6));
  const auto pair = [&](std::size_t place) {
    return is_digit(offset[place]) && is_digit(offset[place + 1])
               ? 10 * (offset[place] - '0') + offset[place + 1] - '0'
               : 99;
  };
  const int minutes = offset.size() == 3 ? 0 : offset[3] == ':' ? pair(4) : 99;
  if (pair(1) > 15 || minutes > 59) return time_spelling::other;
  seconds_east = (offset[0] == '-' ? -60 : 60) * (pair(1) * 60 + minutes);
  text.remove_suffix(offset.size());
  return time_spelling::offset;
}

} // namespace detail

/// Reads `2024-04-03T10:00:00`, also with a space for the `T`, up to nine digits of fraction and an
/// offset, in the years 1901 to 2099, of which every fourth is a leap year. It needs no padding.
[[gnu::always_inline]] inline time_spelling read_plain_iso(std::string_view text,
                                                           std::int64_t& nanos) {
  using detail::byte_at;
  constexpr std::size_t whole_size = 19;
  if (text.size() < whole_size) return time_spelling::other;
  std::int64_t seconds_east = 0;
  const time_spelling spelling = detail::take_iso_offset(text, seconds_east);
  if (text.size() < whole_size || (text[10] != ' ' && text[10] != 'T')) return time_spelling::other;

  std::uint64_t flaws = 0;
  const std::uint64_t date = detail::read_digit_pairs(text.data(), "0000-00-", flaws);
  const std::uint32_t day =
      byte_at(detail::read_digit_pairs(text.data() + 2, "00-00-00", flaws), 6);
  const std::uint64_t clock = detail::read_digit_pairs(text.data() + 11, "00:00:00", flaws);
  const std::uint32_t years = 100 * byte_at(date, 0) + byte_at(date, 2) - 1901;
  const std::uint32_t month = byte_at(date, 5) - 1;
  if (years > 2099 - 1901 || month > 11 || byte_at(clock, 0) > 23 || byte_at(clock, 3) > 59 ||
      byte_at(clock, 6) > 59) {
    return time_spelling::other;
  }
  static constexpr std::array<std::array<std::uint16_t, 13>, 2> month_starts{
      {{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365},
       {0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335, 366}}};
  const auto& starts = month_starts[years % 4 == 3 ? 1 : 0];
  if (day == 0 || starts[month] + day > starts[month + 1]) return time_spelling::other;

  std::uint64_t fraction = 0;
  if (text.size() > whole_size) {
    const std::size_t digits = text.size() - whole_size - 1;
    if (text[whole_size] != '.' || digits - 1 >= 9) return time_spelling::other;
    const std::size_t last = digits < 8 ? digits : 8;
    const auto word = load<std::uint64_t>(text.data() + text.size() - 8) >> (64 - 8 * last);
    fraction = read_digit_word(word, last, flaws) * ten_to_the[9 - digits];
    if (digits == 9) fraction += read_digit_word(text.data() + 20, 1, flaws) * ten_to_the[8];
  }
  if ((flaws & each_byte(0x80)) != 0) return time_spelling::other;

  constexpr std::int64_t days_before_1970 = 25'202;
  const std::int64_t days = std::int64_t{years * 1461 / 4 + starts[month] + day - 1};
  const std::uint32_t of_day =
      3600 * byte_at(clock, 0) + 60 * byte_at(clock, 3) + byte_at(clock, 6);
  nanos = ((days - days_before_1970) * 86'400 + of_day - seconds_east) * 1'000'000'000 +
          static_cast<std::int64_t>(fraction);
  return spelling;
}

} // namespace weir
