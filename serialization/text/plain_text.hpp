#pragma once

#include <weir/serialization/rows/short_decimal.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/digits.hpp>

namespace weir {

/// The quick way to what `append_text` gives for integers, short numerics and timestamps. None of
/// those needs quotes or escapes.
class plain_text {
public:
  /// How many bytes `put` may write.
  static constexpr std::size_t room = 40;

  /// Returns the end of the text, or null for a cell that it leaves to `append_text`.
  [[gnu::always_inline]] char* put(cell value, char* to) {
    if (value.kind == cell_kind::integer) {
      const std::uint64_t size = put_sign(value.integer(), to);
      return put_digits(size, to);
    }
    if (value.kind == cell_kind::numeric) return put_numeric(value, to);
    if (has_tag(value, column_type::timestamp)) return put_time(micros_of(value), to);
    char* end = has_tag(value, column_type::timestamptz) ? put_time(micros_of(value), to) : nullptr;
    if (end != nullptr) *end++ = 'Z';
    return end;
  }

private:
  /// Returns the number without it.
  static std::uint64_t put_sign(std::int64_t value, char*& to) {
    *to = '-';
    to += value < 0 ? 1 : 0;
    return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
  }

  static char* put_numeric(cell value, char* to) {
    const std::optional<short_decimal> number = short_decimal::decode(value.bytes);
    if (!number) return nullptr;
    const std::uint64_t size = put_sign(number->coefficient, to);
    const std::uint64_t one = ten_to_the[number->scale];
    char* point = put_digits(size / one, to);
    if (number->scale == 0) return point;
    // The leading one keeps the fraction's zeros, and then gives way to the point.
    char* end = put_digits(one + size % one, point);
    *point = '.';
    return end;
  }

  [[gnu::always_inline]] char* put_time(std::int64_t micros, char* to) {
    if (micros < second_ || micros - micros_per_second >= second_) {
      if (!move_to(micros)) return nullptr;
    }
    std::memcpy(to, whole_.data(), whole_.size());
    to += whole_size;
    const std::uint64_t fraction =
        spread_digits(static_cast<std::uint64_t>(micros - second_)) >> 8U;
    store(to, fraction | (each_byte('0') << 8U) | '.');
    return to + (static_cast<unsigned>(std::bit_width(fraction)) + 7) / 8;
  }

  /// Spells the second that holds this time, if its year has four digits.
  bool move_to(std::int64_t micros);

  static constexpr std::size_t whole_size = 19;

  /// Rows tend to come in order, so the text up to the fraction is kept.
  std::array<char, 24> whole_{"1970-01-01T00:00:00"};
  std::int64_t second_ = 0;
};

} // namespace weir
