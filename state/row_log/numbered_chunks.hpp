#pragma once

#include <weir/state/row_log/unmatched_rows.hpp>

#include <algorithm>
#include <bit>
#include <memory>
#include <vector>

namespace weir {

using row_number = std::uint32_t;

struct log_chunk {
  row_chunk rows;
  timestamp oldest = end_of_time;
  timestamp newest = start_of_time;
  unmatched_rows unmatched;
};

/// The chunks of a log, and the numbers by which its index knows their rows. Every chunk takes the
/// same count of numbers, so one that was sealed early leaves a gap.
struct numbered_chunks {
  explicit numbered_chunks(std::size_t chunk_rows)
      : row_bits{static_cast<unsigned>(std::countr_zero(chunk_rows))},
        row_mask{static_cast<row_number>(chunk_rows - 1)}, first{row_mask + 1} {
    all.push_back(std::make_unique<log_chunk>());
  }

  [[nodiscard]] log_chunk& of(row_number number) const {
    return *all[(number - first) >> row_bits];
  }

  [[nodiscard]] std::size_t place(row_number number) const { return number & row_mask; }

  [[nodiscard]] row_number start_of(std::size_t chunk) const {
    return static_cast<row_number>(first + (chunk << row_bits));
  }

  /// The number that the next row gets.
  [[nodiscard]] row_number end() const {
    return start_of(all.size() - 1) + static_cast<row_number>(all.back()->rows.size());
  }

  /// These two read a row's time only if its chunk's bounds do not tell, since it may be on disk.
  /// An expired row is before every time.
  [[nodiscard]] bool is_before(row_number number, timestamp time) const {
    if (number < first) return true;
    const log_chunk& chunk = of(number);
    return chunk.newest < time || (chunk.oldest < time && chunk.rows.time(place(number)) < time);
  }

  [[nodiscard]] bool is_earlier(row_number one, row_number other) const {
    const log_chunk& own = of(one);
    const log_chunk& theirs = of(other);
    return own.newest < theirs.oldest ||
           (own.oldest < theirs.newest &&
            own.rows.time(place(one)) < theirs.rows.time(place(other)));
  }

  [[nodiscard]] bool is_unmatched(row_number number) const {
    return of(number).unmatched.contains(place(number));
  }

  /// Calls `visit(chunk, its first number, begin, end)` for the rows numbered in `[from, to)`.
  template <class Visit>
  void for_each(row_number from, row_number to, Visit visit) const {
    for (std::size_t index = (from - first) >> row_bits; index < all.size(); ++index) {
      const row_number start = start_of(index);
      if (start >= to) return;
      visit(*all[index], start, std::size_t{std::max(from, start) - start},
            std::min<std::size_t>(to - start, all[index]->rows.size()));
    }
  }

  unsigned row_bits;
  row_number row_mask;

  /// Rows below this have expired. Never 0, which ends a chain.
  row_number first;

  /// The last one is open, and may be empty.
  std::vector<std::unique_ptr<log_chunk>> all;
};

} // namespace weir
