#pragma once

#include <weir/actors/operators/aggregates/collector.hpp>
#include <weir/actors/operators/over/moving_frame.hpp>
#include <weir/actors/operators/over/over.hpp>

#include <deque>

namespace weir {

/// Computes window functions in one pass over a partition's rows, which are appended in order. A
/// row's results come once all that they depend on is there, and it is freed once no later result
/// reads it. All that grows with a partition is in stores, and every long loop can be resumed.
class partition_scan {
public:
  partition_scan(operator_context& context, const group_layout& layout, const over_clause& clause);

  /// How many rows must follow one before it has its results, unless the partition has ended.
  [[nodiscard]] std::int64_t lookahead() const { return lookahead_; }

  /// `stored` is what `close` gave, or nothing for a new partition.
  void open(const state_key& partition, std::string_view stored = {});
  [[nodiscard]] const state_key& partition() const { return rows_.key(); }

  /// Peers have equal `order`s, and must be appended between one `open` and its first `next`.
  void append(timestamp time, std::string_view order, row_view row);

  /// No more rows will be appended.
  void end() { ended_ = true; }

  enum class outcome : std::uint8_t {
    /// `row` and its `results` are there.
    row,
    /// `results` are those of an error about `row`.
    failure,
    /// Call again.
    busy,
    /// No row is left that can be answered now.
    done,
  };

  outcome next();

  /// Valid until the next call of `next` or `compact`.
  [[nodiscard]] const partition_rows::entry& row() const { return current_.stored; }
  [[nodiscard]] std::string_view results() const { return results_.view(); }

  /// The time of the first row without results, or `end_of_time`, and that of the last row.
  timestamp waiting_since();
  [[nodiscard]] timestamp newest() const { return at_.newest; }

  /// Either of these follows an `open` that changed anything. `forget` frees the partition, and
  /// must be repeated until it returns true.
  std::string_view close();
  bool forget();

  /// The rows with results so far, and how many of those later results read.
  [[nodiscard]] std::int64_t answered() const { return at_.answered; }
  [[nodiscard]] std::int64_t retained() const;

  /// All that `resume` needs to go on with the next row, which must be the first of its peers. It
  /// holds while the rows so far and `lookahead` more stay, if all calls `runs_in_time_order`.
  std::string_view bookmark();
  void resume(const state_key& partition, std::string_view bookmark);

  /// When this holds, `compact`.
  [[nodiscard]] bool slice_is_spent() const { return rows_.slice_is_spent(); }

  bool compact();
  void save(snapshot& to);
  void restore(const keyed_restore& from);
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

private:
  enum class function : std::uint8_t {
    row_number,
    rank,
    dense_rank,
    percent_rank,
    cume_dist,
    ntile,
    neighbour,
    nth_value,
    last_value,
    aggregate,
    collection,
    /// Its offset is null.
    null,
  };

  struct bound_call {
    over_call written;
    function computes = function::null;
    /// Rows ahead, the number of tiles, or the index of a row in the frame or of a cell in its
    /// results.
    std::int64_t number = 0;
    std::size_t frame = 0;
    std::optional<collector> collects = {};
  };

  struct progress {
    std::int64_t rows = 0;
    std::int64_t groups = 0;
    std::int64_t answered = 0;

    /// Rows before this are gone, but for the first `pinned_`.
    std::int64_t kept_from = 0;
    std::int64_t needed_from = 0;

    row_span peers;
    /// One more than the group of `peers`.
    std::int64_t peer_groups = 0;
    timestamp newest;
  };

  bound_call bind(const over_call& written, std::vector<moving_frame::setup>& frames);
  [[nodiscard]] std::array<row_span, 2> retained_rows() const;
  bool trim();
  bool find_peers();
  void write_result(bound_call& call);
  void write_place(const bound_call& call);
  void write_frame_value(const bound_call& call);
  void write_collection(bound_call& call);

  group_layout layout_;
  partition_rows rows_;
  std::vector<bound_call> calls_;
  std::deque<moving_frame> frames_;

  bool needs_peers_ = false;
  std::int64_t lookahead_ = 0;
  std::int64_t lookbehind_ = 0;
  /// The first rows, which `first_value` and `nth_value` read for ever.
  std::int64_t pinned_ = 0;

  progress at_;
  bool ended_ = false;
  std::int64_t rows_at_open_ = 0;
  std::string last_order_;
  current_row current_;
  byte_buffer results_;
  byte_buffer stored_;
};

} // namespace weir
