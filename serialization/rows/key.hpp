#pragma once

// Which instance owns a key follows from its hash, so the hash is part of the stored format.

#include <weir/serialization/rows/order.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace weir {

/// The columns of a row that form its key, in the key's order.
using key_columns = std::vector<std::size_t>;

/// The top bits choose the key group. The lowest is set if any cell of the key is null.
using key_hash = std::uint32_t;

inline constexpr unsigned key_group_bits = 10;

/// The unit of rescaling, and so the highest parallelism.
inline constexpr std::size_t key_groups = std::size_t{1} << key_group_bits;

constexpr bool has_null(key_hash hash) { return (hash & 1U) != 0; }

constexpr std::size_t key_group_of(key_hash hash) { return hash >> (32 - key_group_bits); }

/// Each instance owns one contiguous range of key groups.
constexpr std::size_t owner_of_group(std::size_t group, std::size_t instances) {
  return group * instances >> key_group_bits;
}

constexpr std::size_t owner_of(key_hash hash, std::size_t instances) {
  return owner_of_group(key_group_of(hash), instances);
}

namespace detail {

/// Whether a cell with other bytes could be equal to this one.
inline bool may_have_variants(cell value) {
  if (value.kind < cell_kind::real || value.kind == cell_kind::time) [[likely]] {
    return false;
  }
  if (value.kind != cell_kind::tagged) return true;
  const auto tag = static_cast<column_type>(value.bytes.front());
  return tag < column_type::bytea || tag > column_type::timestamptz;
}

/// The one cell that stands for all those equal to `value`. Valid until the thread's next call.
cell canonical_cell(cell value);

} // namespace detail

/// XXH3 over the canonical payloads, so that the text `42` and the JSON number `42` are one key.
key_hash hash_key(row_view row, std::span<const std::size_t> columns);

/// Whether two rows have one key. Nulls equal each other here; joins check `has_null` first.
inline bool same_key(row_view left, std::span<const std::size_t> left_columns, row_view right,
                     std::span<const std::size_t> right_columns) {
  for (std::size_t part = 0; part < left_columns.size(); ++part) {
    const cell one = left[left_columns[part]];
    const cell other = right[right_columns[part]];
    if (equal_short(one.bytes, other.bytes) && one.is_null() == other.is_null()) continue;
    if (!detail::may_have_variants(one) || std::is_neq(compare(one, other))) return false;
  }
  return true;
}

/// Appends the key as a row of its own, in which equal keys have equal bytes.
inline void write_key(row_view row, std::span<const std::size_t> columns, row_writer to) {
  for (const std::size_t index : columns) {
    cell part = row[index];
    if (part.kind == cell_kind::json) part.kind = cell_kind::text;
    to.add(detail::may_have_variants(part) ? detail::canonical_cell(part) : part);
  }
}

} // namespace weir
