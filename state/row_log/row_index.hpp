#pragma once

// Finds the rows of a log by key and time, within the memory budget.
//
// The newest rows are in hash chains, and a small log has nothing else. When the chains have used
// their share of the budget, or searches keep walking them in vain, their rows are sorted into a
// segment. A segment can be spilled, is searched by bisection however hot a key is, and goes when
// its last row has expired. None of this is in a snapshot: a restore builds it from the chunks.

#include <weir/state/keyed/heap_share.hpp>
#include <weir/state/row_log/chain_index.hpp>
#include <weir/state/row_log/segment_writer.hpp>
#include <weir/state/row_log/slab_arena.hpp>

#include <optional>

namespace weir {

class row_index {
public:
  /// With `only_unmatched`, a row that has found a match is not found again.
  row_index(block_manager& manager, const numbered_chunks& chunks, duration search_span,
            bool only_unmatched);

  /// Starts afresh, after the rows were numbered anew.
  void reset();

  /// Forgets the rows of the chunks that have gone.
  void drop_expired();

  /// Does a slice of upkeep. Returns false once none is due, and all rows can be found.
  bool compact();

  /// The numbers that the chains have room for.
  [[nodiscard]] std::size_t chain_capacity() const { return recent_.capacity(); }

  void begin_search(std::span<const row_query> queries, page_fetcher& pages);

  /// Appends some rows that have a query's hash and may have its time; false if none was left.
  bool continue_search(std::span<const row_query> queries, std::vector<row_hit>& found);

  /// Says how many of those were of use.
  void note_hits(std::size_t count);

  /// How many entries all searches have looked at.
  [[nodiscard]] std::uint64_t steps() const { return steps_; }

private:
  void narrow_to_times(index_segment::probe& run, const row_query& wanted) const;
  void step_through_segments(std::span<const row_query> queries, std::vector<row_hit>& found);

  bool index_new_rows();
  void freeze(row_number end);
  [[nodiscard]] std::span<index_segment> due_for_merge();
  void merge_some();
  [[nodiscard]] segment_rules rules();
  void recharge();

  block_manager& manager_;
  const numbered_chunks& chunks_;
  bool only_unmatched_;
  bool expires_;
  slab_arena arena_;

  chain_index recent_;

  /// Oldest first.
  std::vector<index_segment> segments_;
  bool may_merge_ = false;
  std::span<index_segment> merged_;
  std::optional<segment_merger> merger_;

  /// Steps along chains that neither a query nor a hit has paid for.
  std::int64_t wasted_steps_ = 0;

  /// Visits to entries of segments whose rows have found a match.
  std::size_t stale_visits_ = 0;

  std::uint64_t steps_ = 0;
  std::vector<index_segment::probe> runs_;
  heap_share share_;
};

} // namespace weir
