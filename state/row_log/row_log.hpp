#pragma once

// One side of a join: rows in order of arrival, each written once, found by key and time.
// Expiry drops whole chunks from the front.

#include <weir/serialization/rows/key.hpp>
#include <weir/serialization/rows/projection.hpp>
#include <weir/state/checkpoints/checkpoint.hpp>
#include <weir/state/row_log/row_index.hpp>

#include <functional>
#include <set>

namespace weir {

/// After rows were appended, restored or expired, and between searches, an operator must run
///
///     while (log.compact()) co_await context.within_budget();
class row_log {
public:
  struct options {
    /// The longest range of time that a search covers.
    duration search_span{0};

    /// Remembers which rows have no match yet.
    bool tracks_unmatched = false;

    /// Searches find only those.
    bool finds_only_unmatched = false;

    std::size_t chunk_rows = 4096;
    std::size_t chunk_bytes = std::size_t{1} << 20;

    /// Rows are numbered anew before they pass this.
    row_number last_number = UINT32_MAX;
  };

  row_log(block_manager& manager, const options& chosen);
  row_log(const row_log&) = delete;
  row_log& operator=(const row_log&) = delete;

  /// `matched` has a flag for each row.
  void append(std::span<const record> rows, std::span<const char> matched);

  /// Does a slice of upkeep. Returns false once none is due.
  bool compact() { return index_.compact(); }

  /// Starts many searches at once, so that their cache misses and disk reads overlap. None may
  /// reach back before the horizon. The log must not change, but for `mark_matched`, until they are
  /// over.
  void begin_search(std::span<const row_query> queries);

  /// Yields some more rows; false once all searches are over. Keys still need comparing. Blocks may
  /// move between calls.
  bool continue_search(std::span<const row_query> queries, std::vector<row_hit>& hits);

  /// The row has found a match. Returns whether that is its first.
  bool mark_matched(row_number number) {
    return chunks_.of(number).unmatched.discard(chunks_.place(number));
  }

  /// Discards and yields some of the unmatched rows older than `horizon`; false once none is left.
  bool take_unmatched(timestamp horizon, std::vector<row_hit>& rows);

  /// Frees rows older than `horizon`. Call `take_unmatched` first.
  void expire(timestamp horizon);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// How many entries of the index all searches have looked at.
  [[nodiscard]] std::uint64_t search_steps() const { return index_.steps(); }

  void save(const std::string& name, snapshot& to);

  /// How many chunks `save` put into `from` under that name.
  static std::size_t saved_chunks(const std::string& name, const snapshot& from);

  /// Takes one saved chunk, in place if neither `keeps` nor `upgrade` is given.
  void restore(const std::string& name, const snapshot& from, std::size_t saved,
               const std::function<bool(key_hash)>& keeps, projection* upgrade);

private:
  void note_rows(log_chunk& last, std::size_t from);
  void note_unmatched(log_chunk& last, std::size_t index);
  void open_chunk(std::unique_ptr<log_chunk> next);
  void sweep(timestamp horizon);
  void renumber();

  block_manager& manager_;
  options options_;
  slab_arena arena_;
  numbered_chunks chunks_;
  row_index index_;
  page_fetcher pages_;

  std::size_t size_ = 0;
  std::size_t chunks_since_sweep_ = 0;

  /// The chunks that have unmatched rows: the oldest such row's time, and the chunk's first number.
  std::set<std::pair<timestamp, row_number>> owing_;

  heap_share share_;
};

} // namespace weir
