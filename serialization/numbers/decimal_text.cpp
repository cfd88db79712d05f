#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/numbers/decimal_digits.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

namespace weir {
namespace {

constexpr std::size_t word_digits = 18;

/// The pieces of a number's text.
struct decimal_spelling {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int exponent = 0;

  template <class Integer>
  [[nodiscard]] Integer coefficient() const {
    Integer value = 0;
    for (const std::string_view digits : {whole, fraction}) {
      for (std::size_t start = 0; start < digits.size(); start += word_digits) {
        const std::string_view piece = digits.substr(start, word_digits);
        std::int64_t word = 0;
        for (const char digit : piece) word = word * 10 + (digit - '0');
        value *= static_cast<std::int64_t>(detail::decimal_powers[piece.size()]);
        value += word;
      }
    }
    return negative ? -value : value;
  }
};

std::optional<decimal_spelling> split_decimal(std::string_view text) {
  const auto take = [&text](char letter) { return take_byte(text, letter); };
  const auto take_minus = [&take] { return !take('+') && take('-'); };
  const auto take_digits = [&text] { return take_while(text, is_ascii_digit); };

  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  decimal_spelling found{.negative = take_minus(), .whole = take_digits()};
  if (take('.')) found.fraction = take_digits();
  if (found.whole.empty() && found.fraction.empty()) return std::nullopt;
  if (take('e') || take('E')) {
    const bool below_one = take_minus();
    const std::string_view digits = take_digits();
    const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), found.exponent);
    if (read.ec != std::errc{}) return std::nullopt;
    if (below_one) found.exponent = -found.exponent;
  }
  if (!text.empty()) return std::nullopt;
  return found;
}

} // namespace

std::optional<decimal> decimal::parse(std::string_view text) {
  return parse_within(text, most_digits);
}

std::optional<decimal> decimal::restore(std::string_view text) {
  if (auto number = parse_within(text, most_whole_digits + most_scale)) return number;
  const auto is = [&text](std::string_view word) { return equal_ignoring_case(text, word); };
  if (is("nan")) return decimal{category::nan};
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (!is("inf") && !is("infinity")) return std::nullopt;
  return decimal{negative ? category::minus_infinity : category::infinity};
}

std::optional<decimal> decimal::parse_within(std::string_view text, int limit) {
  const auto parts = split_decimal(text);
  if (!parts) return std::nullopt;
  const std::size_t digits = parts->whole.size() + parts->fraction.size();
  if (digits > static_cast<std::size_t>(limit) || std::abs(parts->exponent) > limit) {
    return std::nullopt;
  }
  const int scale = static_cast<int>(parts->fraction.size()) - parts->exponent;
  if (scale > most_scale || static_cast<int>(digits) - scale > most_whole_digits)
    return std::nullopt;

  const int held = std::max(scale, 0);
  decimal result = digits <= word_digits ? scaled(parts->coefficient<std::int64_t>(), held)
                   : digits <= detail::narrow_digits
                       ? scaled(parts->coefficient<__int128>(), held)
                       : from_wide({parts->coefficient<detail::big_integer>()}, held);
  if (scale < 0) result = result.shifted(-scale);
  return result;
}

decimal decimal::from_double(double value, int digits) {
  if (std::isnan(value)) return decimal{category::nan};
  if (std::isinf(value)) return decimal{value < 0 ? category::minus_infinity : category::infinity};
  std::array<char, 64> text{};
  const auto written = std::to_chars(text.data(), text.data() + text.size(), value,
                                     std::chars_format::general, digits);
  return parse({text.data(), written.ptr}).value();
}

double decimal::to_double() const {
  if (is_nan()) return std::numeric_limits<double>::quiet_NaN();
  if (!is_finite()) return sign() * HUGE_VAL;
  // Both operands are exact, so the one rounding is right.
  if (!wide_ && detail::has_at_most(coefficient_, 15) && scale_ <= static_cast<int>(word_digits)) {
    return static_cast<double>(static_cast<std::int64_t>(coefficient_)) /
           static_cast<double>(static_cast<std::int64_t>(detail::power_of_ten(scale_)));
  }
  byte_buffer text;
  append_to(text);
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{})
    return value;
  return magnitude() > 0 ? sign() * HUGE_VAL : 0;
}

void decimal::append_digits(byte_buffer& to) const {
  if (wide_) return to.append(abs(wide_->value).str());
  constexpr std::size_t longest = 20;
  const __int128 size = coefficient_ < 0 ? -coefficient_ : coefficient_;
  char* out = to.room(2 * longest);
  if (detail::fits_word(size)) [[likely]] {
    return to.grow_to(std::to_chars(out, out + longest, static_cast<std::int64_t>(size)).ptr);
  }
  const __int128 unit = detail::decimal_powers[word_digits];
  out = std::to_chars(out, out + longest, static_cast<std::uint64_t>(size / unit)).ptr;
  auto low = static_cast<std::uint64_t>(size % unit);
  for (std::size_t place = word_digits; place-- > 0; low /= 10)
    out[place] = static_cast<char>('0' + low % 10);
  to.grow_to(out + word_digits);
}

void decimal::append_to(byte_buffer& to) const {
  if (is_nan()) return to.append("NaN");
  if (sign() < 0) to.push_back('-');
  if (!is_finite()) return to.append("Infinity");
  const std::size_t start = to.size();
  append_digits(to);
  if (scale_ == 0) return;

  const auto places = static_cast<std::size_t>(scale_);
  const std::size_t digits = to.size() - start;
  const std::size_t zeros = digits > places ? 0 : places + 1 - digits;
  char* end = to.room(zeros + 1) + zeros;
  if (zeros > 0) {
    std::memmove(end - digits, end - digits - zeros, digits);
    std::memset(end - digits - zeros, '0', zeros);
  }
  std::memmove(end - places + 1, end - places, places);
  *(end - places) = '.';
  to.grow_to(end + 1);
}

std::string decimal::to_string() const {
  byte_buffer text;
  trimmed().append_to(text);
  return std::string{text.view()};
}

} // namespace weir
