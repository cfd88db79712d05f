#pragma once

#include <weir/serialization/base/bytes.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace weir {

/// A word with `byte` in each of its eight places.
constexpr std::uint64_t each_byte(unsigned char byte) { return 0x0101010101010101ULL * byte; }

constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

inline constexpr auto ten_to_the = [] {
  std::array<std::uint64_t, 20> powers{1};
  for (std::size_t index = 1; index < powers.size(); ++index)
    powers[index] = powers[index - 1] * 10;
  return powers;
}();

/// Reads the first `count` bytes of a word, 1 to 8, as digits in one step, and sets a top bit in
/// `flaws` for any other byte.
[[gnu::always_inline]] inline std::uint64_t read_digit_word(std::uint64_t word, std::size_t count,
                                                            std::uint64_t& flaws) {
  word = (word ^ each_byte('0')) << (64 - 8 * count);
  flaws |= (word + each_byte(0x76)) | word;
  word = (word * (10 * 0x100 + 1) >> 8) & 0x00FF00FF00FF00FF;
  word = (word * (100 * 0x10000 + 1) >> 16) & 0x0000FFFF0000FFFF;
  return word * (10'000 * 0x100000000 + 1) >> 32;
}

/// Eight bytes must be readable.
[[gnu::always_inline]] inline std::uint64_t read_digit_word(const char* from, std::size_t count,
                                                            std::uint64_t& flaws) {
  return read_digit_word(load<std::uint64_t>(from), count, flaws);
}

/// Reads text that is 1 to 19 digits and nothing else. Eight bytes must be readable at its start.
[[gnu::always_inline]] inline bool read_digits(std::string_view text, std::uint64_t& value) {
  constexpr std::uint64_t word_weight = 100'000'000;
  const char* const first = text.data();
  const std::size_t size = text.size();
  std::uint64_t flaws = 0;
  if (size - 1 < 8) {
    value = read_digit_word(first, size, flaws);
  } else if (size - 1 < 16) {
    value = read_digit_word(first, size - 8, flaws) * word_weight;
    value += read_digit_word(first + size - 8, 8, flaws);
  } else if (size - 1 < 19) {
    value = read_digit_word(first, size - 16, flaws) * word_weight * word_weight;
    value += read_digit_word(first + size - 16, 8, flaws) * word_weight;
    value += read_digit_word(first + size - 8, 8, flaws);
  } else {
    return false;
  }
  return (flaws & each_byte(0x80)) == 0;
}

/// The eight digits of a number below ten to the eighth, as bytes from 0 to 9 in the order of text.
[[gnu::always_inline]] inline std::uint64_t spread_digits(std::uint64_t value) {
  const std::uint64_t halves = value / 10'000 | (value % 10'000) << 32U;
  const std::uint64_t hundreds = (halves * 10'486 >> 20U) & 0x0000007F0000007F;
  const std::uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16U;
  const std::uint64_t tens = (pairs * 103 >> 10U) & 0x000F000F000F000F;
  return tens | (pairs - 10 * tens) << 8U;
}

/// Writes a number and returns where it ends. It may write up to seven bytes past that.
[[gnu::always_inline]] inline char* put_digits(std::uint64_t value, char* to) {
  constexpr std::uint64_t word_weight = ten_to_the[8];
  const auto put_first = [&to](std::uint64_t part) {
    const std::uint64_t digits = spread_digits(part);
    const auto zeros = static_cast<unsigned>(std::countr_zero(digits | 1ULL << 56U)) / 8;
    store(to, (digits | each_byte('0')) >> 8 * zeros);
    to += 8 - zeros;
  };
  const auto put_whole = [&to](std::uint64_t part) {
    store(to, spread_digits(part) | each_byte('0'));
    to += 8;
  };
  if (value < word_weight) {
    put_first(value);
    return to;
  }
  const std::uint64_t upper = value / word_weight;
  put_first(upper < word_weight ? upper : upper / word_weight);
  if (upper >= word_weight) put_whole(upper % word_weight);
  put_whole(value % word_weight);
  return to;
}

struct scaled_decimal {
  enum class outcome : std::uint8_t { exact, truncated, out_of_range, not_a_number };
  outcome status = outcome::not_a_number;
  std::int64_t value = 0;
};

/// A decimal, with any sign, fraction and exponent, times ten to the `power`, cut toward zero.
scaled_decimal read_decimal(std::string_view text, int power);

} // namespace weir
