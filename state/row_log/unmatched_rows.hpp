#pragma once

#include <weir/state/row_log/row_chunk.hpp>

#include <string>
#include <vector>

namespace weir {

/// The rows of one chunk that an outer join still owes a result for.
class unmatched_rows {
public:
  /// Rows must be added in the order of the chunk.
  void add(const row_chunk& rows, std::size_t index);

  [[nodiscard]] bool contains(std::size_t index) const { return is_set(flags_, index); }

  /// Returns whether the row was owed.
  bool discard(std::size_t index);

  /// No row that is owed is older than this.
  [[nodiscard]] timestamp earliest() const { return earliest_; }

  /// Discards the rows that are owed and older than `horizon`, and appends their indexes.
  void take(const row_chunk& rows, timestamp horizon, std::vector<std::size_t>& into);

  /// One bit for each row, set if it is owed. A new block only if a bit has changed.
  const block& stored(block_manager& manager);

  /// Says that `flags` is what `stored` would return now.
  void adopt(held_block flags) { stored_ = std::move(flags); }

  /// Reads a bit of what `stored` returned.
  static bool is_set(std::string_view flags, std::size_t index) {
    return index / 8 < flags.size() &&
           (static_cast<unsigned char>(flags[index / 8]) >> index % 8 & 1U) != 0;
  }

private:
  std::string flags_;

  timestamp earliest_ = end_of_time;

  /// A heap of the indexes below `heaped_`, oldest row on top. Rows that were discarded leave it
  /// only in their turn. It is built when the first row is due, so most chunks have none.
  std::vector<std::uint16_t> by_time_;
  std::size_t heaped_ = 0;

  held_block stored_;
};

} // namespace weir
