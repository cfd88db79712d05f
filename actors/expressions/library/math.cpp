#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/actors/expressions/library/numeric_math.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace weir::library {
namespace {

using number = const decimal&;
using rounding = decimal::rounding;

constexpr double radians_per_degree = std::numbers::pi / 180;

double without_overflow(double result, double argument, bool may_vanish = true) {
  if (std::isinf(argument)) return result;
  if (std::isinf(result)) fail_row("value out of range: overflow");
  if (result == 0 && !may_vanish) fail_row("value out of range: underflow");
  return result;
}

double in_domain(double argument, double least, double most) {
  if (argument < least || argument > most) fail_row("input is out of range");
  return argument;
}

double angle(double argument) {
  return in_domain(argument, -std::numeric_limits<double>::max(),
                   std::numeric_limits<double>::max());
}

int sign_of(double value) { return value < 0 ? -1 : value == 0 ? 0 : 1; }

double positive(double argument) {
  check_logarithm(sign_of(argument));
  return argument;
}

double real_power(double base, double exponent) {
  if (std::isnan(base) || std::isnan(exponent)) return std::pow(base, exponent);
  check_power(sign_of(base), sign_of(exponent), std::floor(exponent) == exponent);
  return without_overflow(std::pow(base, exponent), std::isinf(base) ? base : exponent, base == 0);
}

int within_scales(word digits) {
  return static_cast<int>(
      std::clamp<word>(digits, -decimal::most_whole_digits - 1, decimal::most_scale));
}

/// `place` gives the bucket, from 0, of a value between the bounds.
template <class Number, class Place>
word bucket_of(const Number& value, const Number& low, const Number& high, word count,
               Place place) {
  if (count <= 0) fail_row("count must be greater than zero");
  if (low == high) fail_row("lower bound cannot equal upper bound");
  if (low < high ? value < low : value > low) return 0;
  if (low < high ? value >= high : value <= high)
    return checked_integer(count + 1, column_type::int4);
  return std::min(place() + 1, count);
}

void check_bucket_bounds(double value, double low, double high) {
  if (std::isnan(value) || std::isnan(low) || std::isnan(high))
    fail_row("operand, lower bound, and upper bound cannot be NaN");
  if (std::isinf(low) || std::isinf(high)) fail_row("lower and upper bounds must be finite");
}

std::optional<word> scale_of(number value) {
  return value.is_finite() ? std::optional<word>{value.scale()} : std::nullopt;
}

} // namespace

table math_functions() {
  return {
      {"ceil ceiling(float8) float8", total([](double a) { return std::ceil(a); })},
      {"floor(float8) float8", total([](double a) { return std::floor(a); })},
      {"round(float8) float8", total([](double a) { return std::rint(a); })},
      {"trunc(float8) float8", total([](double a) { return std::trunc(a); })},
      {"sign(float8) float8", total([](double a) { return a > 0   ? 1.0
                                                          : a < 0 ? -1.0
                                                                  : 0.0; })},
      {"sqrt |/(float8) float8", partial([](double a) {
         check_root(sign_of(a));
         return std::sqrt(a);
       })},
      {"cbrt ||/(float8) float8", total([](double a) { return std::cbrt(a); })},
      {"exp(float8) float8",
       partial([](double a) { return without_overflow(std::exp(a), a, false); })},
      {"ln(float8) float8", partial([](double a) { return std::log(positive(a)); })},
      {"log log10(float8) float8", partial([](double a) { return std::log10(positive(a)); })},
      {"power pow ^(float8, float8) float8",
       partial([](double a, double b) { return real_power(a, b); })},
      {"pi() float8", total([] { return std::numbers::pi; })},
      {"degrees(float8) float8",
       partial([](double a) { return without_overflow(a / radians_per_degree, a); })},
      {"radians(float8) float8", total([](double a) { return a * radians_per_degree; })},
      {"sin(float8) float8", partial([](double a) { return std::sin(angle(a)); })},
      {"cos(float8) float8", partial([](double a) { return std::cos(angle(a)); })},
      {"tan(float8) float8", partial([](double a) { return std::tan(angle(a)); })},
      {"cot(float8) float8", partial([](double a) { return 1 / std::tan(angle(a)); })},
      {"asin(float8) float8", partial([](double a) { return std::asin(in_domain(a, -1, 1)); })},
      {"acos(float8) float8", partial([](double a) { return std::acos(in_domain(a, -1, 1)); })},
      {"atan(float8) float8", total([](double a) { return std::atan(a); })},
      {"atan2(float8, float8) float8", total([](double a, double b) { return std::atan2(a, b); })},
      {"sinh(float8) float8", total([](double a) { return std::sinh(a); })},
      {"cosh(float8) float8", total([](double a) { return std::cosh(a); })},
      {"tanh(float8) float8", total([](double a) { return std::tanh(a); })},
      {"asinh(float8) float8", total([](double a) { return std::asinh(a); })},
      {"acosh(float8) float8",
       partial([](double a) { return std::acosh(in_domain(a, 1, HUGE_VAL)); })},
      {"atanh(float8) float8", partial([](double a) { return std::atanh(in_domain(a, -1, 1)); })},
      {"width_bucket(float8, float8, float8, int4) int4",
       partial([](double a, double low, double high, word count) {
         check_bucket_bounds(a, low, high);
         return bucket_of(a, low, high, count, [&] {
           const double place = static_cast<double>(count) * (a - low) / (high - low);
           return place < static_cast<double>(count) ? static_cast<word>(place) : count;
         });
       })},

      {"ceil ceiling(numeric) numeric", total([](number a) { return a.rounded(0, rounding::up); })},
      {"floor(numeric) numeric", total([](number a) { return a.rounded(0, rounding::down); })},
      {"round(numeric, int4=0) numeric",
       total([](number a, word digits) { return a.rounded(within_scales(digits)); })},
      {"trunc(numeric, int4=0) numeric", total([](number a, word digits) {
         return a.rounded(within_scales(digits), rounding::toward_zero);
       })},
      {"sign(numeric) numeric", total([](number a) { return a.is_nan() ? a : decimal{a.sign()}; })},
      {"scale(numeric) int4", total([](number a) { return scale_of(a); })},
      {"min_scale(numeric) int4", total([](number a) { return scale_of(a.trimmed()); })},
      {"trim_scale(numeric) numeric", total([](number a) { return a.trimmed(); })},
      {"sqrt(numeric) numeric", partial([](number a) { return numeric_root(a); })},
      {"exp(numeric) numeric", partial([](number a) { return numeric_exp(a); })},
      {"ln(numeric) numeric", partial([](number a) { return numeric_ln(a); })},
      {"log log10(numeric) numeric", partial([](number a) { return numeric_log(decimal{10}, a); })},
      {"log(numeric, numeric) numeric",
       partial([](number base, number a) { return numeric_log(base, a); })},
      {"power pow ^(numeric, numeric) numeric",
       partial([](number a, number b) { return numeric_power(a, b); })},
      {"factorial(int8) numeric", partial([](word count) {
         if (count < 0) fail_row("factorial of a negative number is undefined");
         if (count > 32'177) fail_row("value overflows numeric format");
         decimal product{1};
         for (; count > 1; --count) product = product * decimal{count};
         return product;
       })},
      {"width_bucket(numeric, numeric, numeric, int4) int4",
       partial([](number a, number low, number high, word count) {
         check_bucket_bounds(a.to_double(), low.to_double(), high.to_double());
         return bucket_of(a, low, high, count, [&] {
           return ((a - low) * decimal{count})
               .divide(high - low, 0, rounding::down)
               .to_integer()
               .value();
         });
       })},
  };
}

} // namespace weir::library
