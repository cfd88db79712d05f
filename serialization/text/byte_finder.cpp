#include <weir/serialization/text/byte_finder.hpp>

#include <weir/serialization/text/digits.hpp>

#include <bit>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace weir {
namespace {

constexpr std::size_t scan_block = 64;

/// The bits of a block's mask that stand for text and not for padding.
constexpr std::uint64_t bits_within(std::size_t bytes_left) {
  return bytes_left >= scan_block ? UINT64_MAX : (std::uint64_t{1} << bytes_left) - 1;
}

/// Writes the offsets of a mask's bits. Writing a fixed number, needed or not, spares the processor
/// a branch that it could not predict.
[[gnu::always_inline]] inline std::uint16_t* put_offsets(std::uint64_t mask, std::size_t base,
                                                         std::uint16_t* to) {
  std::uint16_t* const end = to + std::popcount(mask);
  do {
#pragma GCC unroll 6
    for (int step = 0; step < 6; ++step) {
      *to++ = static_cast<std::uint16_t>(base + static_cast<unsigned>(std::countr_zero(mask)));
      mask &= mask - 1;
    }
  } while (mask != 0);
  return end;
}

scan_result scan_words(std::string_view text, byte_set wanted, scan_offsets& found) {
  std::uint16_t* out = found.data();
  std::uint64_t all = 0;
  for (std::size_t base = 0; base < text.size(); base += scan_block) {
    std::uint64_t mask = 0;
    for (std::size_t step = 0; step < scan_block; step += 8) {
      const auto word = load<std::uint64_t>(text.data() + base + step);
      std::uint64_t differs = UINT64_MAX;
      for (const char byte : wanted) {
        const std::uint64_t difference = word ^ each_byte(static_cast<unsigned char>(byte));
        differs &= ((difference & each_byte(0x7F)) + each_byte(0x7F)) | difference;
      }
      // The product gathers the top bit of each byte in the top byte.
      mask |= ((~differs & each_byte(0x80)) * 0x0002040810204081 >> 56) << step;
      all |= word;
    }
    out = put_offsets(mask & bits_within(text.size() - base), base, out);
  }
  return {static_cast<std::size_t>(out - found.data()), (all & each_byte(0x80)) == 0};
}

#if defined(__x86_64__)
// NOLINTBEGIN(portability-simd-intrinsics): chosen at run time, beside the portable kernel.

[[gnu::target("avx2,bmi,bmi2,popcnt")]] scan_result
scan_avx2(std::string_view text, byte_set wanted, scan_offsets& found) {
  std::uint16_t* out = found.data();
  __m256i all = _mm256_setzero_si256();
  for (std::size_t base = 0; base < text.size(); base += scan_block) {
    std::uint64_t mask = 0;
#pragma GCC unroll 2
    for (std::size_t step = 0; step < scan_block; step += sizeof all) {
      const __m256i bytes =
          _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text.data() + base + step));
      const __m256i hits = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted[0])) |
                           _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted[1])) |
                           _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted[2])) |
                           _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted[3]));
      mask |= std::uint64_t{static_cast<std::uint32_t>(_mm256_movemask_epi8(hits))} << step;
      all |= bytes;
    }
    out = put_offsets(mask & bits_within(text.size() - base), base, out);
  }
  return {static_cast<std::size_t>(out - found.data()), _mm256_movemask_epi8(all) == 0};
}

// NOLINTEND(portability-simd-intrinsics)
#endif

} // namespace

const std::vector<scan_kernel>& scan_kernels() {
  static const std::vector<scan_kernel> kernels = [] {
    std::vector<scan_kernel> usable{scan_words};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
      usable.push_back(scan_avx2);
    }
#endif
    return usable;
  }();
  return kernels;
}

} // namespace weir
