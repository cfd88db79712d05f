#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>
#include <utf8proc.h>
#include <weir/serialization/base/ascii.hpp>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace weir {
namespace {

/// The length of the character that `text` starts with; 0 if it is not well-formed UTF-8.
std::size_t character_size(std::string_view text) {
  utf8proc_int32_t letter = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &letter);
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

std::size_t valid_utf8_prefix(std::string_view text) {
  std::size_t done = 0;
  while (done < text.size()) {
    const bool ascii = static_cast<unsigned char>(text[done]) < 0x80;
    const std::size_t size = ascii ? 1 : character_size(text.substr(done));
    if (size == 0) break;
    done += size;
  }
  return done;
}

} // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  const auto is_space = [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); };
  while (!text.empty() && (is_space(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_space(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_space(text.back()) ? 1 : 2);
  }
  return text;
}

std::string folded(std::string_view name) {
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  if (std::all_of(name.begin(), name.end(), is_ascii)) return ascii_lowered(trimmed(name));
  const std::string text = repaired_utf8(trimmed(name));
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &mapped, static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner{mapped, &std::free};
  if (size < 0) throw std::bad_alloc{};
  return {reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(size)};
}

bool is_utf8(std::string_view text) { return valid_utf8_prefix(text) == text.size(); }

std::string repaired_utf8(std::string_view text) {
  std::string repaired;
  for (;;) {
    const std::size_t valid = valid_utf8_prefix(text);
    repaired += text.substr(0, valid);
    if (valid == text.size()) return repaired;
    repaired += "\xEF\xBF\xBD";
    text.remove_prefix(valid + 1);
  }
}

std::string explain_encoding(std::string_view text) {
  const std::size_t valid = valid_utf8_prefix(text);
  return fmt::format("the byte 0x{:02X} in {} is not UTF-8; name the file's encoding, as in "
                     "encoding = \"windows-1252\"",
                     static_cast<unsigned char>(text.at(valid)), excerpt(text));
}

std::string excerpt(std::string_view value) {
  constexpr std::size_t longest = 80;
  std::size_t size = std::min(value.size(), longest);
  while (size < value.size() && size < longest + 3 && character_size(value.substr(size)) == 0) {
    ++size;
  }
  std::string shown = "'";
  for (const char byte : repaired_utf8(value.substr(0, size))) {
    const auto code = static_cast<unsigned char>(byte);
    shown += code < ' ' || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string{byte};
  }
  return shown + (size < value.size() ? "...'" : "'");
}

} // namespace weir
