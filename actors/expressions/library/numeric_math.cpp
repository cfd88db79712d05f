#include <weir/actors/expressions/library/numeric_math.hpp>

#include <weir/actors/expressions/kernels/call_frame.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace weir::library {
namespace {

/// Computed beyond those that are kept, so that the last rounding is the only one that shows.
constexpr int guard_digits = 12;

/// Of an exponent of e.
constexpr double largest_exponent = 6000;

int result_scale(int magnitude, const decimal& one, const decimal& other = {}) {
  return std::min(std::max({16 - magnitude, one.scale(), other.scale()}), 1000);
}

/// Roughly, for a positive value of any size.
double rough_ln(const decimal& value) {
  const int magnitude = value.magnitude();
  return std::log(value.shifted(-magnitude).rounded(17).to_double()) +
         magnitude * std::numbers::ln10;
}

int magnitude_of_ln(const decimal& value) {
  if (value >= decimal::scaled(9, 1) && value <= decimal::scaled(11, 1))
    return (value - decimal{1}).magnitude();
  return static_cast<int>(std::log10(std::abs(rough_ln(value))));
}

/// Good to `scale` digits. Roots bring the value near 1, where the series of 2 artanh is quick.
decimal series_ln(decimal value, int scale) {
  scale += 2 * guard_digits;
  std::int64_t factor = 2;
  for (; value < decimal::scaled(9, 1) || value > decimal::scaled(11, 1); factor *= 2)
    value = value.square_root(scale + std::max(0, -value.magnitude()));
  decimal power = (value - decimal{1}).divide(value + decimal{1}, scale);
  const decimal square = (power * power).rounded(scale);
  decimal sum;
  for (std::int64_t odd = 1; power.sign() != 0; odd += 2) {
    sum += power.divide(decimal{odd}, scale);
    power = (power * square).rounded(scale);
  }
  return sum * decimal{factor};
}

/// Sums the series for a small part of the value, and squares that back.
decimal series_exp(const decimal& value, int scale) {
  const double rough = value.to_double();
  if (rough >= largest_exponent) fail_row("value overflows numeric format");
  if (rough <= -largest_exponent) return decimal::scaled(0, scale);
  const int digits =
      scale + 2 * guard_digits + static_cast<int>(std::max(0.0, rough * std::numbers::log10e));
  const int halvings = std::max(0, std::ilogb(std::abs(rough) + 1e-3) + 7);
  const decimal part = value.divide(decimal{std::int64_t{1} << halvings}, digits);
  decimal sum;
  decimal term{1};
  for (std::int64_t count = 1; term.sign() != 0; ++count) {
    sum += term;
    term = (term * part).divide(decimal{count}, digits);
  }
  for (int count = 0; count < halvings; ++count) sum = (sum * sum).rounded(digits);
  return sum.rounded(scale);
}

decimal whole_power(const decimal& base, std::int64_t exponent) {
  const int scale = result_scale(0, base);
  if (exponent == 0) return decimal{1}.rounded(scale);
  if (base.sign() == 0) return decimal::scaled(0, scale);
  const double magnitude = rough_ln(base.sign() < 0 ? -base : base) * std::numbers::log10e *
                           static_cast<double>(exponent);
  if (magnitude >= decimal::most_whole_digits) fail_row("value overflows numeric format");
  if (magnitude < -scale - 2) return decimal::scaled(0, scale);

  const int digits = scale + static_cast<int>(magnitude) + 2 * guard_digits;
  const auto product = [digits](const decimal& one, const decimal& other) {
    const decimal exact = one * other;
    return exact.rounded(std::min(exact.scale(), std::max(0, digits - exact.magnitude())));
  };
  decimal result{1};
  decimal square = base;
  for (std::int64_t rest = std::abs(exponent); rest > 0; rest /= 2) {
    if (rest % 2 != 0) result = product(result, square);
    if (rest > 1) square = product(square, square);
  }
  return exponent < 0 ? decimal{1}.divide(result, scale) : result.rounded(scale);
}

} // namespace

void check_root(int sign) {
  if (sign < 0) fail_row("cannot take square root of a negative number");
}

void check_logarithm(int sign) {
  if (sign == 0) fail_row("cannot take logarithm of zero");
  if (sign < 0) fail_row("cannot take logarithm of a negative number");
}

void check_power(int base_sign, int exponent_sign, bool exponent_is_whole) {
  if (base_sign == 0 && exponent_sign < 0) fail_row("zero raised to a negative power is undefined");
  if (base_sign < 0 && !exponent_is_whole)
    fail_row("a negative number raised to a non-integer power yields a complex result");
}

decimal numeric_root(const decimal& value) {
  check_root(value.sign());
  if (!value.is_finite()) return value;
  const auto groups = static_cast<int>(floor_div(value.magnitude(), 4)) + 1;
  return value.square_root(result_scale(2 * groups - 1, value));
}

decimal numeric_exp(const decimal& value) {
  if (!value.is_finite()) return value.sign() < 0 ? decimal{} : value;
  const double magnitude = std::clamp(value.to_double() * std::numbers::log10e, -2000.0, 2000.0);
  return series_exp(value, result_scale(static_cast<int>(magnitude), value));
}

decimal numeric_ln(const decimal& value) {
  check_logarithm(value.sign());
  if (!value.is_finite()) return value;
  const int scale = result_scale(magnitude_of_ln(value), value);
  return series_ln(value, scale).rounded(scale);
}

decimal numeric_log(const decimal& base, const decimal& value) {
  if (base.is_nan() || value.is_nan()) return decimal{decimal::category::nan};
  check_logarithm(base.sign() < 0 || value.sign() < 0 ? -1 : base.sign() * value.sign());
  if (!base.is_finite() || !value.is_finite()) return base.is_finite() ? value : value / base;
  const int base_magnitude = magnitude_of_ln(base);
  const int magnitude = magnitude_of_ln(value) - base_magnitude;
  const int scale = result_scale(magnitude, base, value);
  const int digits = scale + std::max(0, magnitude) + std::max(0, -base_magnitude);
  return series_ln(value, digits).divide(series_ln(base, digits), scale);
}

decimal numeric_power(const decimal& base, const decimal& exponent) {
  const bool is_whole = exponent.rounded(0) == exponent;
  if (!base.is_nan() && !exponent.is_nan()) check_power(base.sign(), exponent.sign(), is_whole);
  if (!base.is_finite() || !exponent.is_finite())
    return decimal::from_double(std::pow(base.to_double(), exponent.to_double()));
  const std::int64_t whole = exponent.to_integer().value_or(INT64_MAX);
  if (is_whole && whole >= INT32_MIN && whole <= INT32_MAX) return whole_power(base, whole);
  if (base.sign() == 0) return decimal::scaled(0, 16);

  const decimal size = base.sign() < 0 ? -base : base;
  const int exponent_digits = std::clamp(exponent.magnitude(), 0, 2000);
  const double rough = (series_ln(size, exponent_digits) * exponent).to_double();
  if (rough >= largest_exponent) fail_row("value overflows numeric format");
  if (rough <= -largest_exponent) return decimal::scaled(0, 1000);
  const auto magnitude = static_cast<int>(rough * std::numbers::log10e);
  const int scale = result_scale(magnitude, base, exponent);
  const decimal result = series_exp(
      series_ln(size, scale + std::max(0, magnitude) + exponent_digits) * exponent, scale);
  return base.sign() < 0 && (exponent % decimal{2}).sign() != 0 ? -result : result;
}

} // namespace weir::library
