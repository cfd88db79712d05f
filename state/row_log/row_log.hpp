#pragma once

// One side of a join: rows in order of arrival, each written once, found by key and time.
//
// Every row has a number. The index stores no keys: a table holds the number of the newest row of
// each bucket, and each row the number of the one before it. Rows are filed by key *and* span of
// time, so a search for one second of a hot key does not walk its whole history. Expiry drops whole
// chunks from the front and touches no index entry: a number below the first chunk's ends a chain.

#include <weir/serialization/rows/key.hpp>
#include <weir/serialization/rows/projection.hpp>
#include <weir/state/checkpoints/checkpoint.hpp>
#include <weir/state/row_log/slab_arena.hpp>
#include <weir/state/row_log/unmatched_rows.hpp>

#include <functional>
#include <set>

namespace weir {

using row_number = std::uint32_t;

class row_log {
public:
  struct options {
    /// The longest range of time that a search covers.
    duration search_span{0};

    /// Remembers which rows have no match yet.
    bool tracks_unmatched = false;

    std::size_t chunk_rows = 4096;
    std::size_t chunk_bytes = std::size_t{1} << 20;

    /// Rows are numbered anew before they pass this.
    row_number last_number = UINT32_MAX;
  };

  /// Asks for the rows with a key hash and a time in `[from, to]`.
  struct query {
    key_hash hash = 0;
    timestamp from;
    timestamp to;
  };

  struct hit {
    std::uint32_t query = 0;
    row_number number = 0;
    timestamp time;
    row_view row;
  };

  row_log(block_manager& manager, const options& chosen);
  ~row_log();
  row_log(const row_log&) = delete;
  row_log& operator=(const row_log&) = delete;

  /// `matched` has a flag for each row. They cannot be found until `index_appended` is called.
  void append(std::span<const record> rows, std::span<const char> matched);
  void index_appended();

  /// Starts many searches at once, so that their cache misses overlap. The log must not change, but
  /// for `mark_matched`, until the search is over.
  void begin_search(std::span<const query> queries);

  /// Takes every search one step further; false once all are over. Keys still need comparing.
  bool continue_search(std::span<const query> queries, std::vector<hit>& hits);

  /// The row has found a match. Returns whether that is its first.
  bool mark_matched(row_number number) {
    return chunk_of(number).unmatched.discard(number & row_mask_);
  }

  /// Discards and yields some of the unmatched rows older than `horizon`; false once none is left.
  bool take_unmatched(timestamp horizon, std::vector<hit>& rows);

  /// Frees rows older than `horizon`. Call `take_unmatched` first.
  void expire(timestamp horizon);

  [[nodiscard]] std::size_t size() const { return size_; }

  void save(const std::string& name, snapshot& to);

  /// How many chunks `save` put into `from` under that name.
  static std::size_t saved_chunks(const std::string& name, const snapshot& from);

  /// Takes one saved chunk, in place if neither `keeps` nor `upgrade` is given. Ends like `append`.
  void restore(const std::string& name, const snapshot& from, std::size_t saved,
               const std::function<bool(key_hash)>& keeps, projection* upgrade);

private:
  struct link {
    row_number previous;
    std::uint32_t slot;
  };

  struct chunk {
    /// One for each row: in `open_links_` while the chunk is open, and then in `link_storage`.
    link* links = nullptr;
    row_chunk rows;
    std::shared_ptr<void> link_storage;
    timestamp newest = start_of_time;
    unmatched_rows unmatched;
  };

  struct cursor {
    std::uint32_t query;
    std::uint32_t slot;
    row_number number;
  };

  [[nodiscard]] static std::uint32_t slot_of(key_hash hash, std::uint64_t span);
  [[nodiscard]] chunk& chunk_of(row_number number) {
    return *chunks_[(number - first_) >> row_bits_];
  }
  [[nodiscard]] row_number number_of(std::size_t chunk_index, std::size_t row) const;
  [[nodiscard]] link& link_of(row_number number) {
    return chunk_of(number).links[number & row_mask_];
  }

  [[nodiscard]] word_allocator allocator_of(slab_arena& arena) const;
  void link_rows(chunk& last, std::size_t from);
  void note_unmatched(chunk& last, std::size_t index);
  void close_chunk(std::unique_ptr<chunk> next);
  void open_chunk(std::unique_ptr<chunk> next);
  void sweep(timestamp horizon);
  void renumber();
  void recharge();

  block_manager& manager_;
  options options_;
  unsigned row_bits_;
  row_number row_mask_;
  unsigned span_bits_;

  /// The last one is open, and may be empty.
  std::vector<std::unique_ptr<chunk>> chunks_;
  std::vector<link> open_links_;

  /// Two, because blocks may leave for the store while their links stay.
  slab_arena block_arena_;
  slab_arena link_arena_;

  row_number first_;
  std::size_t size_ = 0;
  timestamp newest_ = start_of_time;
  std::size_t chunks_since_sweep_ = 0;

  large_array<row_number> heads_;
  unsigned head_shift_ = 0;

  /// Rows from this number on are not in the index yet.
  row_number unindexed_;

  /// The chunks that have unmatched rows: the oldest such row's time, and the chunk's first number.
  std::set<std::pair<timestamp, row_number>> owing_;

  std::vector<cursor> cursors_;
  std::size_t charged_ = 0;
};

} // namespace weir
