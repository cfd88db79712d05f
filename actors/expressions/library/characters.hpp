#pragma once

// UTF-8 text by characters, with letters and case as in the locale `C.UTF-8`.

#include <weir/serialization/base/bytes.hpp>

#include <cstdint>
#include <string_view>

namespace weir::library {

constexpr bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

bool is_ascii(std::string_view value);
std::int64_t count_characters(std::string_view value);

/// Where character `count`, from 0, starts, or the size if there are too few.
std::size_t offset_of_character(std::string_view value, std::int64_t count);

/// Takes one character from a text that is not empty.
inline std::string_view take_character(std::string_view& value) {
  std::size_t size = 1;
  while (size < value.size() && continues_character(value[size])) ++size;
  const std::string_view first{value.data(), size};
  value.remove_prefix(size);
  return first;
}

/// Negative if it is not UTF-8.
std::int32_t code_point_of(std::string_view character);
void append_code_point(std::int32_t code, byte_buffer& to);

enum class letter_case : std::uint8_t { lower, upper, title };

void append_in_case(std::string_view value, letter_case wanted, byte_buffer& to);

} // namespace weir::library
