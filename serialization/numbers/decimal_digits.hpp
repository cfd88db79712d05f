#pragma once

// What the files that define `decimal` share.

#include <weir/serialization/numbers/decimal.hpp>

#include <boost/multiprecision/cpp_int.hpp>

#include <array>

namespace weir {
namespace detail {

using big_integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                  boost::multiprecision::et_off>;

/// Invariant: a coefficient is narrow just if it has at most this many digits. So adding two cannot
/// overflow, and a value has one encoding at each scale.
inline constexpr int narrow_digits = 37;

inline constexpr auto decimal_powers = [] {
  std::array<__int128, narrow_digits + 2> powers{1};
  for (std::size_t index = 1; index < powers.size(); ++index)
    powers[index] = powers[index - 1] * 10;
  return powers;
}();

inline __int128 power_of_ten(int exponent) {
  return decimal_powers[static_cast<std::size_t>(exponent)];
}

inline bool has_at_most(__int128 value, int digits) {
  return value < power_of_ten(digits) && value > -power_of_ten(digits);
}

inline bool fits_word(__int128 value) {
  return value == static_cast<std::int64_t>(value) && value != INT64_MIN;
}

inline big_integer big_power_of_ten(int exponent) {
  big_integer power = 1;
  big_integer square = 10;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 != 0) power *= square;
    if (exponent > 1) square *= square;
  }
  return power;
}

} // namespace detail

struct decimal::wide {
  detail::big_integer value;
};

} // namespace weir
