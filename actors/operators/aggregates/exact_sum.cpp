#include <weir/actors/operators/aggregates/exact_sum.hpp>

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/serialization/rows/values.hpp>

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

struct float_parts {
  explicit float_parts(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const auto biased = static_cast<int>(bits >> 52 & 0x7ff);
    sign = bits >> 63 == 0 ? 1 : -1;
    mantissa = (bits & ((std::uint64_t{1} << 52) - 1)) | std::uint64_t{biased != 0} << 52;
    exponent = std::max(biased, 1) - 1075;
  }

  int sign;
  std::uint64_t mantissa;
  int exponent;
};

} // namespace

void exact_sum::read(cell stored) {
  std::fill(digits_.begin() + low_, digits_.begin() + high_, 0);
  low_ = high_ = 0;
  if (stored.is_null()) return;
  low_ = high_ = static_cast<unsigned char>(stored.bytes.front());
  for (std::size_t next = 1; next < stored.bytes.size(); next += sizeof(std::int32_t)) {
    digits_.at(high_++) = load<std::int32_t>(&stored.bytes[next]);
  }
}

void exact_sum::write(byte_buffer& to) {
  carry();
  const std::size_t start = begin_cell(to);
  to.push_back(static_cast<char>(low_));
  for (int place = low_; place < high_; ++place)
    append_value(to, static_cast<std::int32_t>(digits_[place]));
  end_cell(start, cell_kind::text, to);
}

void exact_sum::add(double value, std::int64_t count) {
  const float_parts parts{value};
  add_at(parts.mantissa, parts.exponent, __int128{count} * parts.sign);
}

void exact_sum::add_product(double one, double other, std::int64_t count) {
  const float_parts first{one};
  const float_parts second{other};
  add_at(static_cast<unsigned __int128>(first.mantissa) * second.mantissa,
         first.exponent + second.exponent, __int128{count} * first.sign * second.sign);
}

void exact_sum::add(const exact_sum& other, std::int64_t count) {
  for (int place = other.low_; place < other.high_; ++place)
    add_digit(place, other.digits_[place] * count);
}

void exact_sum::subtract_product(const exact_sum& one, const exact_sum& other) {
  for (int first = one.low_; first < one.high_; ++first) {
    for (int second = other.low_; second < other.high_; ++second)
      add_digit(first + second - units, -one.digits_[first] * other.digits_[second]);
  }
}

void exact_sum::add_at(unsigned __int128 magnitude, int exponent, __int128 factor) {
  const int bit = exponent + units * digit_bits;
  for (int place = bit / digit_bits; magnitude != 0; ++place, magnitude >>= digit_bits) {
    const std::uint64_t piece = static_cast<std::uint32_t>(magnitude);
    add_digit(place, factor * (piece << bit % digit_bits));
  }
}

void exact_sum::add_digit(int place, __int128 value) {
  digits_.at(place) += value;
  low_ = low_ == high_ ? place : std::min(low_, place);
  high_ = std::max(high_, place + 1);
}

void exact_sum::carry() {
  for (int place = low_; place < high_; ++place) {
    const auto kept = static_cast<std::int32_t>(digits_[place]);
    const __int128 excess = (std::exchange(digits_[place], kept) - kept) >> digit_bits;
    if (excess != 0) add_digit(place + 1, excess);
  }
  while (low_ < high_ && digits_[high_ - 1] == 0) --high_;
  while (low_ < high_ && digits_[low_] == 0) ++low_;
  if (low_ == high_) low_ = high_ = 0;
}

template <class Float>
Float exact_sum::rounded() {
  carry();
  // The first digits hold more bits than any result. The rest can only break a tie, by their sign,
  // which is that of the first of them that is not zero.
  __int128 head = 0;
  int place = high_;
  const __int128 enough = __int128{1} << 70;
  while (place > low_ && head < enough && head > -enough)
    head = head * (__int128{1} << digit_bits) + digits_[--place];
  int rest = 0;
  for (int below = place; below > low_ && rest == 0;) {
    --below;
    rest = (digits_[below] > 0 ? 1 : 0) - (digits_[below] < 0 ? 1 : 0);
  }
  return std::ldexp(static_cast<Float>(2 * head + rest), (place - units) * digit_bits - 1);
}

template float exact_sum::rounded<float>();
template double exact_sum::rounded<double>();
template long double exact_sum::rounded<long double>();

} // namespace weir
