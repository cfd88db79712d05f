#pragma once

// The one Cap'n Proto message behind every block and every batch that leaves the process.

#include <weir/serialization/base/bytes.hpp>
#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/wire/format_version.hpp>

#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace weir {

using word_allocator = std::function<std::shared_ptr<std::uint64_t[]>(std::size_t words)>;

/// Packs byte strings into one flat message, with one allocation and one copy.
shared_bytes encode_columns(std::span<const std::string_view> columns,
                            const word_allocator& allocate = {});

/// Views into `message`, which must be 8-aligned; so is each view. Throws `damaged_state`.
std::vector<std::string_view> decode_columns(std::string_view message);

shared_bytes encode_batch(std::span<const record> records);

/// The rows stay in `message`. Every row is validated, so the bytes may come from anywhere.
batch decode_batch(shared_bytes message);

} // namespace weir
