#pragma once

#include <weir/state/blocks/large_array.hpp>
#include <weir/state/row_log/row_search.hpp>

#include <span>

namespace weir {

/// Finds the newest rows of a log. It stores no keys: a table holds the number of the newest row of
/// each bucket, and each row the number of the one before it. Rows are filed by key *and* span of
/// time, so a search for one second of a hot key does not walk its whole history. Dropping rows
/// touches no entry: a number below `begin()` ends a chain.
class chain_index {
public:
  /// No search covers more than `search_span`.
  explicit chain_index(duration search_span);

  /// Empties it, with room for this many numbers from `begin` on. The count is a power of two.
  void reset(row_number begin, std::size_t capacity);

  /// Takes in the rows up to `end`, which must fit.
  void extend(const numbered_chunks& chunks, row_number end);

  void drop_before(row_number begin);

  [[nodiscard]] row_number begin() const { return begin_; }
  [[nodiscard]] row_number end() const { return end_; }
  [[nodiscard]] std::size_t capacity() const { return heads_.size(); }
  [[nodiscard]] std::size_t bytes() const { return capacity() * 12; }

  /// A word for each number, free for any use if all rows are dropped afterwards.
  [[nodiscard]] std::span<std::uint64_t> scratch() { return {links_.begin(), links_.size()}; }

  void begin_search(std::span<const row_query> queries);
  [[nodiscard]] bool searching() const { return !cursors_.empty(); }

  /// Takes every search one row further, appends those that may fit, and returns how many it saw.
  std::size_t step(std::span<const row_query> queries, std::vector<row_hit>& found);

private:
  struct cursor {
    std::uint32_t query;
    std::uint32_t slot;
    row_number number;
  };

  unsigned span_bits_;
  unsigned head_shift_ = 0;
  large_array<row_number> heads_;

  /// A ring, by number. The high half is the row's slot, and the low one the row before it.
  large_array<std::uint64_t> links_;

  row_number begin_ = 0;
  row_number end_ = 0;
  timestamp oldest_ = end_of_time;
  timestamp newest_ = start_of_time;
  std::vector<cursor> cursors_;
};

} // namespace weir
