#pragma once

#include <weir/serialization/rows/key.hpp>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weir {

/// The body of `hash_key`, for loops over whole batches.
[[gnu::always_inline]] inline key_hash hash_key_inline(row_view row,
                                                       std::span<const std::size_t> columns) {
  std::uint64_t hash = 0;
  key_hash null_bit = 0;
  for (const std::size_t index : columns) {
    cell part = row[index];
    if (detail::may_have_variants(part)) part = detail::canonical_cell(part);
    null_bit |= part.is_null() ? 1U : 0U;
    hash = XXH3_64bits_withSeed(part.bytes.data(), part.bytes.size(), hash);
  }
  return (static_cast<key_hash>(hash >> 32) & ~key_hash{1}) | null_bit;
}

} // namespace weir
