#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weir::lmdb {

/// XXH3, in 64 bits.
std::uint64_t checksum_of(std::string_view bytes);

/// Appends the checksum of `message` to it.
std::string with_checksum(std::string message);

/// The message in what `with_checksum` made, unless it has changed.
std::optional<std::string_view> without_checksum(std::string_view stored);

struct checked_bytes {
  std::string_view bytes;
  std::uint64_t checksum = 0;
};

/// The index of the first piece that is unreadable or differs from its checksum. The pieces may lie
/// in a mapped file; gigabytes of them are read in on several threads.
std::optional<std::size_t> first_damaged(std::span<const checked_bytes> pieces);

} // namespace weir::lmdb
