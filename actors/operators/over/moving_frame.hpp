#pragma once

#include <weir/actors/operators/over/partition_rows.hpp>
#include <weir/actors/operators/over/range_bound.hpp>
#include <weir/actors/operators/windows/call_aggregation.hpp>
#include <weir/actors/operators/windows/pane_queues.hpp>

namespace weir {

/// One frame as it moves over a partition, and the aggregates of the rows in it.
///
/// Both its ends only ever move on, and so do those of the rows that it excludes. What is left is
/// a stretch before those, one after them, and perhaps the current row. The accumulators of each
/// stretch are a queue with a total, so a row costs a few merges however wide the frame is. A
/// stretch that no row ever leaves needs only the total.
class moving_frame {
public:
  struct setup {
    window_frame frame;
    std::string timezone;
    /// Those with an accumulator.
    std::vector<aggregate_call> calls = {};

    /// What other calls read of its rows.
    bool reads_all = false;
    bool reads_last = false;
  };

  /// `number` names its state.
  moving_frame(operator_context& context, const schema& input, std::span<const sort_column> order,
               const setup& from, std::size_t number);

  [[nodiscard]] bool needs_peers() const;

  /// The key must last until the next `open`.
  void open(const state_key& partition, accumulator_reader& stored);
  void close(byte_buffer& to);

  /// Appends what `open` reads, as if the queues were empty. Their rows then fill them again.
  void write_without_queues(byte_buffer& to) const;

  /// Returns false if it stopped because the slice was spent.
  bool move_to(const current_row& current, partition_rows& rows);

  /// The rows in the frame, in order.
  [[nodiscard]] const std::array<row_span, 3>& pieces() const { return pieces_; }

  /// A cell for each call. Throws `call_error`.
  row_view results(const current_row& current);

  /// No later row reads one before this, the partition's first few aside.
  [[nodiscard]] std::int64_t first_needed(const current_row& current) const;

  /// Frees the queues of the open partition.
  void forget();

  template <class Visit>
  void for_each_store(const Visit& visit) {
    for (stretch& each : stretches_) {
      if (each.queue) visit(each.queue->store());
    }
  }

private:
  struct stretch {
    /// The rows that its accumulators stand for.
    row_span summed;
    std::optional<pane_queues> queue;
    std::string total;
  };

  struct frame_end {
    frame_bound::kind what;
    /// In rows or groups; negative for one that precedes.
    std::int64_t steps = 0;
    std::optional<range_bound> by_value = {};
  };

  static frame_end end_for(const frame_bound& bound, bool is_start,
                           std::span<const sort_column> order, const setup& from);
  bool move_end(frame_end& which, bool is_start, const current_row& current, partition_rows& rows);
  bool sum_up(stretch& part, row_span wanted, partition_rows& rows);
  std::string_view accumulator_with(std::string_view stored, row_view row);

  window_frame::unit counts_;
  window_frame::exclusion excludes_;
  bool reads_all_;
  bool reads_last_;
  frame_end start_;
  frame_end end_;
  std::optional<call_aggregation> aggregates_;

  row_span whole_;
  std::array<row_span, 3> pieces_;
  std::array<stretch, 2> stretches_;

  /// What `results_` were computed from.
  std::optional<std::array<row_span, 3>> computed_;
  byte_buffer results_;
  std::string merged_;
};

} // namespace weir
