#pragma once

// Encodings that sort, as unsigned bytes, as their values do. None is a prefix of another.

#include <weir/serialization/base/bytes.hpp>

#include <bit>
#include <cstdint>
#include <string_view>

namespace weir {

/// A byte of sign and length, and then only the bytes that the value needs.
inline void append_sorted_integer(std::int64_t value, byte_buffer& to) {
  const auto bits = static_cast<std::uint64_t>(value);
  const int size = (71 - std::countl_zero(value < 0 ? ~bits : bits)) / 8;
  char* out = to.room(9);
  *out = static_cast<char>(value < 0 ? 8 - size : 9 + size);
  if (size > 0) store(out + 1, __builtin_bswap64(bits << (64 - 8 * size)));
  to.grow_to(out + 1 + size);
}

/// Ends with a zero. The bytes 0 and 1 become 1 1 and 1 2.
inline void append_sorted_bytes(std::string_view bytes, byte_buffer& to) {
  char* out = to.room(2 * bytes.size() + 1);
  for (const char byte : bytes) {
    const bool escaped = static_cast<unsigned char>(byte) < 2;
    if (escaped) [[unlikely]] {
      *out++ = 1;
    }
    *out++ = static_cast<char>(byte + (escaped ? 1 : 0));
  }
  *out++ = 0;
  to.grow_to(out);
}

/// Reverses the order of what was appended from `start` on.
inline void invert_from(std::size_t start, byte_buffer& to) {
  for (char& byte : std::span{to.data(), to.size()}.subspan(start)) byte = static_cast<char>(~byte);
}

} // namespace weir
