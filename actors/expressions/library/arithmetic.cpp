#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/library.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weir::library {
namespace {

template <class Number>
Number divisor_of(Number value) {
  if (value == 0) fail_row("division by zero");
  return value;
}

template <class Integer>
word fit(frame& call, __int128 value) {
  if (value == static_cast<Integer>(value)) [[likely]] {
    return static_cast<word>(value);
  }
  return checked_integer(value, call.result_type.id);
}

/// Division of 32 bits is several times faster than that of 64 on many processors.
bool are_short(word one, word other) { return static_cast<std::uint64_t>(one | other) >> 32 == 0; }

word remainder_of(word one, word other) {
  if (divisor_of(other) == -1) return 0;
  return are_short(one, other) ? static_cast<std::uint32_t>(one) % static_cast<std::uint32_t>(other)
                               : one % other;
}

__int128 common_divisor(word one, word other) {
  const auto size = [](word value) {
    return static_cast<std::uint64_t>(value < 0 ? -__int128{value} : value);
  };
  return std::gcd(size(one), size(other));
}

/// Adds entries in whose signatures `{0}` stands for `type`.
void add_for(text type, const table& generic, table& to) {
  for (const entry& each : generic)
    to.push_back({fmt::format(fmt::runtime(each.signature), type), each.body});
}

template <class Integer>
table integer_operators() {
  static constexpr word shift_mask = sizeof(Integer) == 8 ? 63 : 31;
  return {
      {"+({0}, {0}) {0}",
       partial([](frame& f, word a, word b) { return fit<Integer>(f, __int128{a} + b); })},
      {"-({0}, {0}) {0}",
       partial([](frame& f, word a, word b) { return fit<Integer>(f, __int128{a} - b); })},
      {"*({0}, {0}) {0}",
       partial([](frame& f, word a, word b) { return fit<Integer>(f, __int128{a} * b); })},
      {"/({0}, {0}) {0}", partial([](frame& f, word a, word b) {
         return divisor_of(b) == -1 ? fit<Integer>(f, -__int128{a}) : a / b;
       })},
      {"% mod({0}, {0}) {0}", partial([](word a, word b) { return remainder_of(a, b); })},
      {"+({0}) {0}", total([](word a) { return a; })},
      {"-({0}) {0}", partial([](frame& f, word a) { return fit<Integer>(f, -__int128{a}); })},
      {"abs @({0}) {0}",
       partial([](frame& f, word a) { return fit<Integer>(f, a < 0 ? -__int128{a} : a); })},
      {"&({0}, {0}) {0}", total([](word a, word b) { return a & b; })},
      {"|({0}, {0}) {0}", total([](word a, word b) { return a | b; })},
      {"#({0}, {0}) {0}", total([](word a, word b) { return a ^ b; })},
      {"~({0}) {0}", total([](word a) { return ~a; })},
      {"<<({0}, int4) {0}",
       total([](word a, word b) { return static_cast<Integer>(a << (b & shift_mask)); })},
      {">>({0}, int4) {0}", total([](word a, word b) { return a >> (b & shift_mask); })},
  };
}

table divisor_functions() {
  return {
      {"gcd({0}, {0}) {0}", partial([](frame& f, word a, word b) {
         return checked_integer(common_divisor(a, b), f.result_type.id);
       })},
      {"lcm({0}, {0}) {0}", partial([](frame& f, word a, word b) {
         const __int128 product = a == 0 ? 0 : a / common_divisor(a, b) * b;
         return checked_integer(product < 0 ? -product : product, f.result_type.id);
       })},
  };
}

/// Rounding the exact result of an operation on floats to a double first changes nothing.
template <class Real>
double checked_real(double result, double one, double other, bool may_vanish) {
  const auto narrow = static_cast<Real>(result);
  if (std::isinf(narrow) && !std::isinf(one) && !std::isinf(other))
    fail_row("value out of range: overflow");
  if (narrow == 0 && !may_vanish) fail_row("value out of range: underflow");
  return narrow;
}

template <class Real>
table real_operators() {
  return {
      {"+{0}", partial([](double a, double b) { return checked_real<Real>(a + b, a, b, true); })},
      {"-{0}", partial([](double a, double b) { return checked_real<Real>(a - b, a, b, true); })},
      {"*{0}", partial([](double a, double b) {
         return checked_real<Real>(a * b, a, b, a == 0 || b == 0);
       })},
      {"/{0}", partial([](double a, double b) {
         return std::isnan(a)
                    ? a
                    : checked_real<Real>(a / divisor_of(b), a, 0, a == 0 || std::isinf(b));
       })},
  };
}

table real_signs() {
  return {
      {"+({0}) {0}", total([](double a) { return a; })},
      {"-({0}) {0}", total([](double a) { return -a; })},
      {"abs @({0}) {0}", total([](double a) { return std::abs(a); })},
  };
}

present numeric_result(frame& call, __int128 coefficient, std::uint32_t scale) {
  if (coefficient == static_cast<word>(coefficient) && scale <= most_small_scale) [[likely]] {
    return {{static_cast<word>(coefficient), scale, cell_kind::integer}};
  }
  return {call.memory->keep(decimal::scaled(coefficient, static_cast<int>(scale)))};
}

bool are_small(datum one, datum other) {
  return one.is_small_numeric() && other.is_small_numeric();
}

template <int Sign>
kernel numeric_sum() {
  return partial([](frame& f, present a, present b) {
    if (!are_small(a, b)) [[unlikely]] {
      return present{f.memory->keep(a.numeric() + (Sign > 0 ? b.numeric() : -b.numeric()))};
    }
    const std::uint32_t scale = std::max(a.size, b.size);
    return numeric_result(f, coefficient_at(a, scale) + Sign * coefficient_at(b, scale), scale);
  });
}

table numeric_operators() {
  return {
      {"+(numeric, numeric) numeric", numeric_sum<1>()},
      {"-(numeric, numeric) numeric", numeric_sum<-1>()},
      {"*(numeric, numeric) numeric", partial([](frame& f, present a, present b) {
         return are_small(a, b) ? numeric_result(f, __int128{a.word} * b.word, a.size + b.size)
                                : present{f.memory->keep(a.numeric() * b.numeric())};
       })},
      {"/(numeric, numeric) numeric",
       partial([](const decimal& a, const decimal& b) { return a / b; })},
      {"% mod(numeric, numeric) numeric",
       partial([](const decimal& a, const decimal& b) { return a % b; })},
      {"div(numeric, numeric) numeric", partial([](const decimal& a, const decimal& b) {
         return a.divide(b, 0, decimal::rounding::toward_zero);
       })},
      {"+(numeric) numeric", total([](present a) { return a; })},
      {"-(numeric) numeric", total([](const decimal& a) { return -a; })},
      {"abs @(numeric) numeric", total([](const decimal& a) { return a.sign() < 0 ? -a : a; })},
  };
}

} // namespace

table arithmetic_functions() {
  table all = numeric_operators();
  add_for("int2", integer_operators<std::int16_t>(), all);
  add_for("int4", integer_operators<std::int32_t>(), all);
  add_for("int8", integer_operators<std::int64_t>(), all);
  for (const text type : {"int4", "int8"}) add_for(type, divisor_functions(), all);
  for (const text type : {"float4", "float8"}) add_for(type, real_signs(), all);
  add_for("(float4, float4) float4", real_operators<float>(), all);
  for (const text types :
       {"(float8, float8) float8", "(float4, float8) float8", "(float8, float4) float8"})
    add_for(types, real_operators<double>(), all);
  return all;
}

} // namespace weir::library
