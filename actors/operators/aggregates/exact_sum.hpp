#pragma once

#include <weir/serialization/rows/row.hpp>

#include <array>

namespace weir {

/// A sum of finite doubles, or of products of two, that is never rounded. So it does not depend on
/// the order of its terms, and taking one back leaves no trace.
///
/// It is a fixed-point number wide enough for any of those (Kulisch's accumulator), in digits of 32
/// bits. Only the stretch that terms have touched is ever looked at or stored.
class exact_sum {
public:
  /// From and to one cell. Null is zero.
  void read(cell stored);
  void write(byte_buffer& to);

  void clear() { read({}); }

  void add(double value, std::int64_t count);
  void add_product(double one, double other, std::int64_t count);

  /// These two need sums that were just read. The factors must be sums of doubles.
  void add(const exact_sum& other, std::int64_t count);
  void subtract_product(const exact_sum& one, const exact_sum& other);

  /// The nearest `float`, `double` or `long double`, or an infinity.
  template <class Float>
  Float rounded();

private:
  static constexpr int digit_bits = 32;

  /// The place of the digit for units. Products reach down to 2^-2148, and their sums times a
  /// count up to 2^2176.
  static constexpr int units = 68;

  void add_at(unsigned __int128 magnitude, int exponent, __int128 factor);
  void add_digit(int place, __int128 value);
  void carry();

  /// Carries wait in the spare bits until `carry` leaves each digit in `[-2^31, 2^31)`. Invariant:
  /// zero outside `[low_, high_)`.
  std::array<__int128, 2 * units + 8> digits_{};
  int low_ = 0;
  int high_ = 0;
};

} // namespace weir
