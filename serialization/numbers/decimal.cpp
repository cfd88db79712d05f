#include <weir/serialization/base/error.hpp>
#include <weir/serialization/numbers/decimal_digits.hpp>

#include <algorithm>

namespace weir {
namespace {

using detail::big_integer;
using detail::big_power_of_ten;
using detail::fits_word;
using detail::has_at_most;
using detail::narrow_digits;
using detail::power_of_ten;

template <class Integer>
Integer rounded_quotient(const Integer& dividend, const Integer& divisor, decimal::rounding how) {
  Integer quotient = dividend / divisor;
  const Integer remainder = dividend - quotient * divisor;
  if (remainder == 0 || how == decimal::rounding::toward_zero) return quotient;
  const bool negative = (dividend < 0) != (divisor < 0);
  const Integer left = remainder < 0 ? -remainder : remainder;
  const Integer whole = divisor < 0 ? -divisor : divisor;
  const bool away = how == decimal::rounding::half_away
                        ? left >= whole - left
                        : negative == (how == decimal::rounding::down);
  if (away) quotient += negative ? -1 : 1;
  return quotient;
}

/// Division of 128 bits is many times slower than that of 64.
__int128 narrow_quotient(__int128 dividend, __int128 divisor, decimal::rounding how) {
  if (!fits_word(dividend) || !fits_word(divisor)) return rounded_quotient(dividend, divisor, how);
  return rounded_quotient(static_cast<std::int64_t>(dividend), static_cast<std::int64_t>(divisor),
                          how);
}

decimal infinity_with(int sign) {
  using enum decimal::category;
  return decimal{sign == 0 ? nan : sign > 0 ? infinity : minus_infinity};
}

[[noreturn]] void refuse_zero_divisor() { throw error{errc::bad_input, "division by zero"}; }

/// PostgreSQL holds digits in groups of four, and the scale of a quotient shows it.
struct leading_group {
  int weight = 0;
  std::int64_t digits = 0;
};

leading_group leading_group_of(const decimal& value) {
  if (value.sign() == 0) return {};
  const int magnitude = value.magnitude();
  const int weight = (magnitude - (magnitude < 0 ? 3 : 0)) / 4;
  const decimal first = value.shifted(-4 * weight).rounded(0, decimal::rounding::toward_zero);
  return {weight, std::abs(first.to_integer().value())};
}

} // namespace

decimal decimal::scaled(__int128 coefficient, int scale) {
  if (!has_at_most(coefficient, narrow_digits)) return from_wide({coefficient}, scale);
  decimal result;
  result.coefficient_ = coefficient;
  result.scale_ = scale;
  return result;
}

decimal decimal::from_wide(wide coefficient, int scale) {
  decimal result;
  result.scale_ = scale;
  if (abs(coefficient.value) < power_of_ten(narrow_digits)) {
    result.coefficient_ = coefficient.value.convert_to<__int128>();
    return result;
  }
  result.wide_ = std::make_shared<const wide>(std::move(coefficient));
  const bool is_long = msb(abs(result.wide_->value)) > 3U * most_whole_digits;
  if (is_long && result.magnitude() >= most_whole_digits)
    throw error{errc::bad_input, "value overflows numeric format"};
  return result;
}

bool decimal::narrow_at(int scale, __int128& coefficient) const {
  const int shift = scale - scale_;
  if (wide_ || shift > narrow_digits) return false;
  coefficient = coefficient_;
  if (shift == 0) return true;
  if (!has_at_most(coefficient_, narrow_digits - shift)) return false;
  coefficient *= power_of_ten(shift);
  return true;
}

decimal::wide decimal::wide_at(int scale) const {
  return {(wide_ ? wide_->value : big_integer{coefficient_}) * big_power_of_ten(scale - scale_)};
}

int decimal::sign() const {
  if (!is_finite()) return category_ == category::minus_infinity ? -1 : 1;
  if (wide_) return wide_->value.sign();
  return coefficient_ < 0 ? -1 : coefficient_ > 0 ? 1 : 0;
}

int decimal::magnitude() const {
  if (wide_) {
    const big_integer size = abs(wide_->value);
    auto digits = static_cast<int>(static_cast<double>(msb(size)) * 0.30102999);
    for (big_integer bound = big_power_of_ten(digits); bound <= size; bound *= 10) ++digits;
    return digits - 1 - scale_;
  }
  if (coefficient_ == 0) return 0;
  const auto& powers = detail::decimal_powers;
  const __int128 size = coefficient_ < 0 ? -coefficient_ : coefficient_;
  const auto digits = std::upper_bound(powers.begin(), powers.end(), size) - powers.begin();
  return static_cast<int>(digits) - 1 - scale_;
}

decimal decimal::shifted(int places) const {
  if (!is_finite()) return *this;
  decimal result = places > scale_ ? rounded(places) : *this;
  result.scale_ -= places;
  return result;
}

decimal& decimal::operator+=(const decimal& other) {
  if (!is_finite() || !other.is_finite()) [[unlikely]] {
    if (is_finite()) return *this = other;
    if (!other.is_finite() && other.category_ != category_) category_ = category::nan;
    return *this;
  }
  const int scale = std::max(scale_, other.scale_);
  __int128 mine = 0;
  __int128 theirs = 0;
  if (narrow_at(scale, mine) && other.narrow_at(scale, theirs) &&
      has_at_most(mine + theirs, narrow_digits)) {
    coefficient_ = mine + theirs;
    scale_ = scale;
  } else {
    *this = from_wide({wide_at(scale).value + other.wide_at(scale).value}, scale);
  }
  return *this;
}

decimal decimal::operator-() const {
  if (!is_finite()) return is_nan() ? *this : infinity_with(-sign());
  return wide_ ? from_wide({-wide_->value}, scale_) : scaled(-coefficient_, scale_);
}

decimal decimal::operator*(const decimal& other) const {
  if (!is_finite() || !other.is_finite()) [[unlikely]] {
    return infinity_with(is_nan() || other.is_nan() ? 0 : sign() * other.sign());
  }
  const int scale = scale_ + other.scale_;
  if (!wide_ && !other.wide_ && scale <= most_scale) {
    if (fits_word(coefficient_) && fits_word(other.coefficient_))
      return scaled(coefficient_ * other.coefficient_, scale);
    if (magnitude() + other.magnitude() + scale + 2 <= narrow_digits || sign() * other.sign() == 0)
      return scaled(coefficient_ * other.coefficient_, scale);
  }
  return from_wide({wide_at(scale_).value * other.wide_at(other.scale_).value}, scale)
      .rounded(std::min(scale, most_scale));
}

decimal decimal::divide(const decimal& divisor, int scale, rounding how) const {
  if (is_nan() || divisor.is_nan()) return decimal{category::nan};
  if (divisor.sign() == 0) refuse_zero_divisor();
  if (!is_finite()) return infinity_with(divisor.is_finite() ? sign() * divisor.sign() : 0);
  if (!divisor.is_finite()) return {};

  const int upper_scale = std::max(scale_, divisor.scale_ + scale);
  const int lower_scale = upper_scale - scale;
  __int128 upper = 0;
  __int128 lower = 0;
  if (narrow_at(upper_scale, upper) && divisor.narrow_at(lower_scale, lower))
    return scaled(narrow_quotient(upper, lower, how), scale);
  return from_wide(
      {rounded_quotient(wide_at(upper_scale).value, divisor.wide_at(lower_scale).value, how)},
      scale);
}

decimal decimal::operator/(const decimal& divisor) const {
  if (!is_finite() || !divisor.is_finite()) return divide(divisor, 0);
  const leading_group upper = leading_group_of(*this);
  const leading_group lower = leading_group_of(divisor);
  const int weight = upper.weight - lower.weight - (upper.digits <= lower.digits ? 1 : 0);
  return divide(divisor, std::min(std::max({16 - 4 * weight, scale_, divisor.scale_}), 1000));
}

decimal decimal::operator%(const decimal& divisor) const {
  if (is_nan() || divisor.is_nan()) return decimal{category::nan};
  if (divisor.sign() == 0) refuse_zero_divisor();
  if (!is_finite()) return decimal{category::nan};
  if (!divisor.is_finite()) return *this;
  return *this - divide(divisor, 0, rounding::toward_zero) * divisor;
}

decimal decimal::divided_by(std::uint64_t divisor, int digits) const {
  WEIR_ASSERT(divisor > 0 && digits > 0);
  // A divisor has at most 20 digits, so the quotient keeps more digits than were asked for.
  const int scale = scale_ + digits + 21;
  const big_integer dividend = wide_at(scale).value;
  if (dividend == 0) return {};

  const int excess = static_cast<int>((abs(dividend) / divisor).str().size()) - digits;
  const big_integer unit = big_power_of_ten(excess) * divisor;
  big_integer quotient;
  big_integer remainder;
  divide_qr(abs(dividend), unit, quotient, remainder);
  remainder *= 2;
  if (remainder > unit || (remainder == unit && bit_test(quotient, 0))) ++quotient;
  return from_wide({dividend < 0 ? -quotient : quotient}, 0).shifted(excess - scale);
}

decimal decimal::square_root(int scale) const {
  // The root is cut off beyond the digit that decides the rounding.
  const int finer = std::max(scale + 1, (scale_ + 1) / 2);
  return from_wide({sqrt(wide_at(2 * finer).value)}, finer).rounded(scale);
}

decimal decimal::rounded(int scale, rounding how) const {
  if (!is_finite() || scale == scale_) return *this;
  if (scale > scale_) {
    __int128 coefficient = 0;
    return narrow_at(scale, coefficient) ? scaled(coefficient, scale)
                                         : from_wide(wide_at(scale), scale);
  }
  const int dropped = scale_ - scale;
  const decimal units =
      !wide_ && dropped <= narrow_digits
          ? scaled(narrow_quotient(coefficient_, power_of_ten(dropped), how), 0)
          : from_wide({rounded_quotient(wide_at(scale_).value, big_power_of_ten(dropped), how)}, 0);
  return units.shifted(-scale);
}

decimal decimal::trimmed() const {
  int scale = scale_;
  const auto trim = [&scale](auto coefficient) {
    for (; scale > 0 && coefficient % 10 == 0; --scale) coefficient /= 10;
    return coefficient;
  };
  if (scale == 0) return *this;
  if (wide_) {
    wide coefficient{trim(wide_->value)};
    return from_wide(std::move(coefficient), scale);
  }
  const __int128 coefficient =
      fits_word(coefficient_) ? trim(static_cast<std::int64_t>(coefficient_)) : trim(coefficient_);
  return scaled(coefficient, scale);
}

std::optional<decimal> decimal::fitted(int precision, int scale) const {
  if (is_nan()) return *this;
  if (!is_finite()) return std::nullopt;
  decimal result = rounded(scale);
  if (!result.wide_ && scale >= 0 && precision <= narrow_digits) {
    if (!has_at_most(result.coefficient_, precision)) return std::nullopt;
  } else if (result.sign() != 0 && result.magnitude() >= precision - scale) {
    return std::nullopt;
  }
  return result;
}

std::strong_ordering decimal::operator<=>(const decimal& other) const {
  if (!is_finite() || !other.is_finite()) return category_ <=> other.category_;
  const int scale = std::max(scale_, other.scale_);
  __int128 mine = 0;
  __int128 theirs = 0;
  if (narrow_at(scale, mine) && other.narrow_at(scale, theirs)) return mine <=> theirs;
  return wide_at(scale).value.compare(other.wide_at(scale).value) <=> 0;
}

std::optional<std::int64_t> decimal::to_integer() const { return rounded(0).short_coefficient(); }

} // namespace weir
