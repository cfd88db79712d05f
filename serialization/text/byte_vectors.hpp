#pragma once

// Sixteen bytes at a time, in the vectors that every x86-64 and Arm processor has.

#include <weir/serialization/text/digits.hpp>

#include <algorithm>

namespace weir {

using byte_vector [[gnu::vector_size(16)]] = unsigned char;

/// What comparing vectors gives: all ones in each byte for which it holds.
using byte_flags = decltype(byte_vector{} == 1);

/// Bit i is set if byte i is.
[[gnu::always_inline]] inline std::uint32_t bits_of(byte_flags flags) {
#if defined(__SSE2__)
  using chars [[gnu::vector_size(16)]] = char;
  return static_cast<std::uint32_t>(__builtin_ia32_pmovmskb128(std::bit_cast<chars>(flags)));
#else
  // The product gathers the top bit of each byte in the top byte.
  const auto gather = [](std::uint64_t word) {
    return static_cast<std::uint32_t>((word & each_byte(0x80)) * 0x0002040810204081 >> 56U);
  };
  const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(flags);
  return gather(words[0]) | gather(words[1]) << 8U;
#endif
}

inline constexpr std::size_t byte_mask_width = 64;

/// Bit i is set if byte `from + i` of the text is `wanted`. It reads only within the text.
[[gnu::always_inline]] inline std::uint64_t byte_mask(std::string_view text, std::size_t from,
                                                      char wanted) {
  const std::size_t size = std::min(text.size() - from, byte_mask_width);
  const char* const first = text.data() + from;
  std::uint64_t mask = 0;
  if (size < sizeof(byte_vector)) {
    for (std::size_t place = 0; place < size; ++place)
      mask |= std::uint64_t{first[place] == wanted} << place;
    return mask;
  }
  for (std::size_t step = 0; step < byte_mask_width; step += sizeof(byte_vector)) {
    const std::size_t place = std::min(step, size - sizeof(byte_vector));
    const byte_flags found = load<byte_vector>(first + place) == static_cast<unsigned char>(wanted);
    mask |= std::uint64_t{bits_of(found)} << place;
  }
  return mask;
}

} // namespace weir
