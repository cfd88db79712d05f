#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/operators/aggregates/row_order.hpp>
#include <weir/state/keyed/state_key.hpp>
#include <weir/state/keyed/time_queue.hpp>

namespace weir {

/// Rows that wait for the watermark. They leave in event-time order, those of one instant group by
/// group, and each group's in the given order, with ties broken by content.
class ordered_rows {
public:
  struct entry {
    state_key group;
    timestamp time;
    /// Equal just for peers.
    std::string_view order;
    row_view row;
  };

  ordered_rows(operator_context& context, const schema& input, std::span<const sort_column> order);

  void push(const state_key& group, const record& row);

  /// Its views last until the next call.
  std::optional<entry> pop_before(timestamp watermark);

  time_queue& queue() { return queue_; }
  [[nodiscard]] std::size_t size() const { return queue_.size(); }

private:
  /// Follows the key, the order and the row, where it cannot decide any comparison.
  struct sizes {
    std::uint32_t key = 0;
    std::uint32_t order = 0;
  };

  row_order order_;
  time_queue queue_;
  byte_buffer payload_;
};

} // namespace weir
