#include <weir/actors/expressions/library/characters.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/text/digits.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <utf8proc.h>

#include <algorithm>

namespace weir::library {

bool is_ascii(std::string_view value) {
  std::uint64_t bits = 0;
  if (value.size() < 8) {
    for (const char byte : value) bits |= static_cast<unsigned char>(byte);
  } else {
    for (std::size_t place = 0; place + 8 < value.size(); place += 8)
      bits |= load<std::uint64_t>(value.data() + place);
    bits |= load<std::uint64_t>(value.data() + value.size() - 8);
  }
  return (bits & each_byte(0x80)) == 0;
}

std::int64_t count_characters(std::string_view value) {
  if (is_ascii(value)) return std::ssize(value);
  return std::ssize(value) - std::count_if(value.begin(), value.end(), continues_character);
}

std::size_t offset_of_character(std::string_view value, std::int64_t count) {
  const auto size = static_cast<std::size_t>(std::clamp<std::int64_t>(count, 0, std::ssize(value)));
  if (is_ascii(value.substr(0, size))) return size;
  return first_characters(value, size).size();
}

std::int32_t code_point_of(std::string_view character) {
  std::int32_t code = -1;
  const auto size = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(character.data()),
                                     std::ssize(character), &code);
  return size == std::ssize(character) ? code : -1;
}

void append_code_point(std::int32_t code, byte_buffer& to) {
  char* out = to.room(4);
  to.grow_to(out + utf8proc_encode_char(code, reinterpret_cast<std::uint8_t*>(out)));
}

void append_in_case(std::string_view value, letter_case wanted, byte_buffer& to) {
  if (wanted != letter_case::title && is_ascii(value)) {
    char* out = to.room(value.size());
    to.grow_to(wanted == letter_case::lower
                   ? std::transform(value.begin(), value.end(), out,
                                    [](char byte) { return ascii_lower(byte); })
                   : std::transform(value.begin(), value.end(), out,
                                    [](char byte) { return ascii_upper(byte); }));
    return;
  }
  for (bool in_word = false; !value.empty();) {
    const std::string_view character = take_character(value);
    const std::int32_t code = code_point_of(character);
    const bool is_upper =
        wanted == letter_case::upper || (wanted == letter_case::title && !in_word);
    // The locale gives the sharp s no capital.
    if (code < 0 || code == 0xDF) {
      to.append(character);
    } else {
      append_code_point(is_upper ? utf8proc_toupper(code) : utf8proc_tolower(code), to);
    }
    const utf8proc_category_t category = utf8proc_category(code);
    in_word = (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
              category == UTF8PROC_CATEGORY_ND || category == UTF8PROC_CATEGORY_NL;
  }
}

} // namespace weir::library
