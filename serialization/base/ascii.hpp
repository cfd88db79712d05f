#pragma once

// The characters of syntax, which no locale changes.

#include <algorithm>
#include <string>
#include <string_view>

namespace weir {

constexpr bool is_ascii_digit(char byte) { return byte >= '0' && byte <= '9'; }
constexpr bool is_ascii_lower(char byte) { return byte >= 'a' && byte <= 'z'; }
constexpr bool is_ascii_upper(char byte) { return byte >= 'A' && byte <= 'Z'; }
constexpr bool is_ascii_letter(char byte) { return is_ascii_lower(byte) || is_ascii_upper(byte); }
constexpr bool is_ascii_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

constexpr char ascii_lower(char byte) {
  return is_ascii_upper(byte) ? static_cast<char>(byte + ('a' - 'A')) : byte;
}

constexpr char ascii_upper(char byte) {
  return is_ascii_lower(byte) ? static_cast<char>(byte - ('a' - 'A')) : byte;
}

inline constexpr std::string_view hex_digits = "0123456789abcdef";

/// Negative if it is no hexadecimal digit.
constexpr int hex_value(char byte) {
  if (is_ascii_digit(byte)) return byte - '0';
  const char letter = ascii_lower(byte);
  return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

inline std::string ascii_lowered(std::string_view text) {
  std::string lowered{text};
  for (char& byte : lowered) byte = ascii_lower(byte);
  return lowered;
}

constexpr bool equal_ignoring_case(std::string_view one, std::string_view other) {
  return std::equal(one.begin(), one.end(), other.begin(), other.end(),
                    [](char left, char right) { return ascii_lower(left) == ascii_lower(right); });
}

/// Takes the longest start of `text` whose bytes pass `test`.
template <class Test>
constexpr std::string_view take_while(std::string_view& text, Test test) {
  std::size_t size = 0;
  while (size < text.size() && test(text[size])) ++size;
  const std::string_view run{text.data(), size};
  text.remove_prefix(size);
  return run;
}

constexpr bool take_byte(std::string_view& text, char byte) {
  const bool found = !text.empty() && text.front() == byte;
  if (found) text.remove_prefix(1);
  return found;
}

constexpr std::string_view ascii_trimmed(std::string_view text) {
  take_while(text, is_ascii_space);
  while (!text.empty() && is_ascii_space(text.back())) text.remove_suffix(1);
  return text;
}

} // namespace weir
