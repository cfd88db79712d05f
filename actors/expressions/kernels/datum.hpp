#pragma once

#include <weir/serialization/rows/values.hpp>

#include <array>
#include <bit>
#include <compare>
#include <utility>
#include <vector>

namespace weir {

/// A decoded value, whose type is known from elsewhere. Booleans, integers, dates and times are the
/// `word`, and both floats are a double in it. A `numeric` that fits has the kind `integer`, its
/// coefficient as `word` and its scale as `size`. All else points to bytes, which omit any tag.
struct datum {
  std::int64_t word = 0;
  std::uint32_t size = 0;
  cell_kind kind = cell_kind::null;

  static datum of(std::int64_t value) { return {value, 0, cell_kind::integer}; }
  static datum of(bool value) { return {value ? 1 : 0, 0, cell_kind::integer}; }
  static datum of(double value) { return {std::bit_cast<std::int64_t>(value), 0, cell_kind::real}; }
  static datum of(std::string_view bytes, cell_kind kind = cell_kind::text) {
    return {std::bit_cast<std::int64_t>(bytes.data()), static_cast<std::uint32_t>(bytes.size()),
            kind};
  }

  [[nodiscard]] bool is_null() const { return kind == cell_kind::null; }
  [[nodiscard]] bool is_true() const { return !is_null() && word != 0; }
  [[nodiscard]] double real() const { return std::bit_cast<double>(word); }
  [[nodiscard]] std::string_view bytes() const { return {std::bit_cast<const char*>(word), size}; }
  [[nodiscard]] bool is_small_numeric() const { return kind == cell_kind::integer; }
  [[nodiscard]] decimal numeric() const {
    return is_small_numeric() ? decimal::scaled(word, static_cast<int>(size))
                              : decimal::decode(bytes());
  }
};

/// The largest scale of a small `numeric`. Any two can then be brought to one scale in 128 bits.
inline constexpr std::uint32_t most_small_scale = 18;

inline constexpr auto word_powers = [] {
  std::array<std::int64_t, most_small_scale + 1> powers{1};
  for (std::size_t index = 1; index < powers.size(); ++index)
    powers[index] = powers[index - 1] * 10;
  return powers;
}();

/// The coefficient of a small `numeric` at a scale no smaller than its own.
inline __int128 coefficient_at(datum value, std::uint32_t scale) {
  return __int128{value.word} * word_powers[scale - value.size];
}

/// Holds the bytes of computed values, at fixed addresses, until it is cleared.
class arena {
public:
  /// Never null, even for no bytes.
  char* allocate(std::size_t size) {
    if (static_cast<std::size_t>(end_ - next_) <= size) [[unlikely]] {
      grow(size);
    }
    return std::exchange(next_, next_ + size);
  }

  std::string_view keep(std::string_view bytes) {
    char* start = allocate(bytes.size());
    return {start, copy_short(bytes, start)};
  }

  datum keep(const decimal& value);

  void clear();

private:
  void grow(std::size_t least);

  std::vector<byte_buffer> blocks_;
  char* next_ = nullptr;
  char* end_ = nullptr;
};

datum read_numeric_datum(cell value);

/// The result points into `value`.
[[gnu::always_inline]] inline datum read_datum(cell value, const data_type& type) {
  if (value.is_null()) return {};
  if (type.is_array) return datum::of(tagged_bytes(value));
  switch (type.id) {
  case column_type::int2:
  case column_type::int4:
  case column_type::integer: return datum::of(value.integer());
  case column_type::timestamp:
  case column_type::timestamptz: return datum::of(micros_of(value));
  case column_type::boolean: return datum::of(boolean_of(value));
  case column_type::real: return datum::of(value.real());
  case column_type::float4: return datum::of(double{float4_of(value)});
  case column_type::date: return datum::of(std::int64_t{date_of(value)});
  case column_type::time: return datum::of(to_nanos(value.time()));
  case column_type::numeric: return read_numeric_datum(value);
  case column_type::interval:
  case column_type::bytea:
  case column_type::jsonb: return datum::of(tagged_bytes(value));
  default: return datum::of(value.bytes, value.kind);
  }
}

/// Appends the value as one cell.
void write_datum(datum value, const data_type& type, byte_buffer& to);

/// These order values that are not null, as rows/order.hpp does cells.
using datum_order = std::weak_ordering (*)(datum, datum);

inline std::weak_ordering order_words(datum one, datum other) { return one.word <=> other.word; }

inline std::weak_ordering order_bytes(datum one, datum other) {
  return one.bytes() <=> other.bytes();
}

inline std::weak_ordering order_reals(datum one, datum other) {
  if (one.real() < other.real()) return std::weak_ordering::less;
  if (one.real() > other.real()) return std::weak_ordering::greater;
  return (__builtin_isnan(one.real()) != 0) <=> (__builtin_isnan(other.real()) != 0);
}

inline std::weak_ordering order_numerics(datum one, datum other) {
  if (!one.is_small_numeric() || !other.is_small_numeric()) [[unlikely]] {
    return one.numeric() <=> other.numeric();
  }
  const std::uint32_t scale = one.size > other.size ? one.size : other.size;
  return coefficient_at(one, scale) <=> coefficient_at(other, scale);
}

datum_order order_of(const data_type& type);

} // namespace weir
