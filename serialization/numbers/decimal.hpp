#pragma once

#include <weir/serialization/base/bytes.hpp>

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// An exact decimal number with a scale, NaN or an infinity: PostgreSQL's `numeric`, with its rules
/// for the scale of a result. Up to 37 digits it never allocates. Arithmetic throws `bad_input` in
/// PostgreSQL's words.
class decimal {
public:
  /// In the order of their values.
  enum class category : std::uint8_t { minus_infinity, finite, infinity, nan };
  enum class rounding : std::uint8_t { half_away, toward_zero, down, up };

  /// `parse` takes no text with more digits, or a larger exponent. This bounds the work that one
  /// cell of undeclared type can cause.
  static constexpr int most_digits = 1000;

  /// The limits of a `numeric`, before and after the point.
  static constexpr int most_whole_digits = 131'072;
  static constexpr int most_scale = 16'383;

  decimal() = default;
  explicit decimal(std::int64_t value) : coefficient_{value} {}
  explicit decimal(category special) : category_{special} {}

  /// `coefficient` divided by ten to the `scale`, which is not negative.
  static decimal scaled(__int128 coefficient, int scale);

  /// With `digits` significant digits, less trailing zeros: 15 casts a double, and 6 a float.
  static decimal from_double(double value, int digits = 15);

  /// Reads `[sign] digits [. digits] [e exponent]`, with any spaces around it.
  static std::optional<decimal> parse(std::string_view text);

  /// The same up to the limits of a `numeric`, and also `NaN` and the infinities.
  static std::optional<decimal> restore(std::string_view text);

  /// From and to the payload of a `numeric` cell.
  static decimal decode(std::string_view payload);
  static bool is_valid_encoding(std::string_view payload);
  [[nodiscard]] std::size_t most_encoded_size() const { return wide_ ? wide_size() : 20; }
  /// Returns the end of the payload. It may write all of `most_encoded_size()`.
  char* encode(char* to) const;

  [[nodiscard]] category kind() const { return category_; }
  [[nodiscard]] bool is_finite() const { return category_ == category::finite; }
  [[nodiscard]] bool is_nan() const { return category_ == category::nan; }
  [[nodiscard]] int scale() const { return scale_; }
  /// -1, 0 or 1; of NaN, 1.
  [[nodiscard]] int sign() const;
  /// Of a finite value: the power of ten of its first digit, or 0 for zero.
  [[nodiscard]] int magnitude() const;

  decimal& operator+=(const decimal& other);
  decimal& operator-=(const decimal& other) { return *this += -other; }
  decimal operator-() const;
  friend decimal operator+(decimal one, const decimal& other) { return one += other; }
  friend decimal operator-(decimal one, const decimal& other) { return one -= other; }
  decimal operator*(const decimal& other) const;
  /// With at least 16 significant digits, so `sum / decimal{count}` is PostgreSQL's `avg`.
  decimal operator/(const decimal& divisor) const;
  decimal operator%(const decimal& divisor) const;

  /// The quotient with exactly `scale` digits after the point.
  [[nodiscard]] decimal divide(const decimal& divisor, int scale,
                               rounding how = rounding::half_away) const;

  /// The quotient, rounded half to even at `digits` significant digits. `divisor` is above zero.
  [[nodiscard]] decimal divided_by(std::uint64_t divisor, int digits) const;

  /// The root of a finite value that is not negative, with exactly `scale` digits after the point.
  [[nodiscard]] decimal square_root(int scale) const;

  /// With exactly `scale` digits after the point; if negative, to tens, hundreds and so on.
  [[nodiscard]] decimal rounded(int scale, rounding how = rounding::half_away) const;

  /// Times ten to the `places`.
  [[nodiscard]] decimal shifted(int places) const;

  /// Without trailing zeros after the point.
  [[nodiscard]] decimal trimmed() const;

  /// As a `numeric(precision, scale)`, or nothing if it overflows that.
  [[nodiscard]] std::optional<decimal> fitted(int precision, int scale) const;

  /// By value: `1.50` equals `1.5`, and NaN equals itself and is the greatest.
  std::strong_ordering operator<=>(const decimal& other) const;
  bool operator==(const decimal& other) const { return std::is_eq(*this <=> other); }

  /// The value times ten to its scale, if that is finite and fits.
  [[nodiscard]] std::optional<std::int64_t> short_coefficient() const {
    const auto word = static_cast<std::int64_t>(coefficient_);
    return is_finite() && !wide_ && word == coefficient_ ? std::optional{word} : std::nullopt;
  }

  /// Rounded, or nothing if it does not fit.
  [[nodiscard]] std::optional<std::int64_t> to_integer() const;
  [[nodiscard]] double to_double() const;

  /// With all the digits of its scale, as PostgreSQL writes it.
  void append_to(byte_buffer& to) const;

  /// Without an exponent or trailing zeros, so that equal values have equal text.
  [[nodiscard]] std::string to_string() const;

  /// Appends bytes that sort as the values do, and of which none is a prefix of another.
  void append_sort_key(byte_buffer& to) const;

private:
  struct wide;

  static std::optional<decimal> parse_within(std::string_view text, int limit);
  static decimal from_wide(wide coefficient, int scale);

  /// The coefficient that this value has at a scale no smaller than its own.
  [[nodiscard]] bool narrow_at(int scale, __int128& coefficient) const;
  [[nodiscard]] wide wide_at(int scale) const;
  [[nodiscard]] std::size_t wide_size() const;
  /// Those of the coefficient, without a sign.
  void append_digits(byte_buffer& to) const;

  /// The value is the coefficient over ten to the scale. `wide_` replaces `coefficient_` if set.
  __int128 coefficient_ = 0;
  int scale_ = 0;
  category category_ = category::finite;
  std::shared_ptr<const wide> wide_;
};

} // namespace weir
