#pragma once

// Numbers as people write them: with a decimal comma, groups of thousands or a currency sign.

#include <weir/serialization/text/digits.hpp>
#include <weir/serialization/text/text_parser.hpp>

#include <optional>
#include <string>

namespace weir {

/// A number of at most 18 digits, which is `digits` over ten to the `scale`.
struct short_number {
  std::int64_t digits = 0;
  int scale = 0;
};

/// Reads `[-] digits [. digits]` and nothing else.
[[gnu::always_inline]] inline bool read_short_number(std::string_view text, short_number& number) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  if (text.empty() || text.size() > 18) return false;
  std::int64_t digits = 0;
  std::size_t point = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (is_digit(text[index])) {
      digits = digits * 10 + (text[index] - '0');
    } else if (text[index] == '.' && point == 0 && index > 0) {
      point = index;
    } else {
      return false;
    }
  }
  number = {is_negative ? -digits : digits,
            point == 0 ? 0 : static_cast<int>(text.size() - point - 1)};
  return point + 1 != text.size() || point == 0;
}

/// `text` with a decimal point and no other mark: `text` itself, or else a view of `scratch`. Text
/// that is no number comes back as it is. Nothing, and a `reason`, if the marks are ambiguous or
/// contradict `format`.
std::optional<std::string_view> plain_number(std::string_view text, const number_format& format,
                                             std::string& scratch, std::string& reason);

/// The end of a message about text that is no number: the remedy, if one is known.
std::string number_advice(std::string_view text);

} // namespace weir
