#pragma once

// The two ways to make a segment of an index: from a log's rows, and from other segments.

#include <weir/state/row_log/index_segment.hpp>

namespace weir {

struct segment_rules {
  unsigned piece_bits = 0;

  /// Leaves out the rows that have found a match.
  bool only_unmatched = false;

  word_allocator allocate;
};

/// Indexes the rows numbered in `[begin, end)`. `scratch` has a word for each.
index_segment sort_into_segment(const numbered_chunks& chunks, row_number begin, row_number end,
                                std::span<std::uint64_t> scratch, const segment_rules& rules);

/// Makes one segment of several, without the rows that have expired, and frees them as it goes.
class segment_merger {
public:
  /// The chunks must not change until it is done.
  segment_merger(const numbered_chunks& chunks, std::span<index_segment> inputs,
                 segment_rules rules);

  /// Writes a piece. Returns false once it has written the last.
  bool advance();

  index_segment& result() { return result_; }

private:
  struct reader {
    index_segment* from = nullptr;
    std::size_t position = 0;
    index_segment::entry current = 0;
  };

  /// Moves on to the next entry that stays, if there is one.
  bool read(reader& input) const;

  const numbered_chunks& chunks_;
  segment_rules rules_;
  std::vector<reader> readers_;
  std::vector<index_segment::entry> pending_;
  index_segment result_;
};

} // namespace weir
