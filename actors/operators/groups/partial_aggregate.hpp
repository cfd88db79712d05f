#pragma once

#include <weir/actors/operators/groups/combiner.hpp>
#include <weir/actors/operators/groups/value_sets.hpp>

namespace weir {

/// What some rows of one group add up to. It travels among plain rows, as one that has only its
/// key's cells, and one more cell after the last column.
class partial_aggregate {
public:
  /// No other row is likely to have this rank, so few need a closer look.
  static constexpr row_rank rank = made_rank - 1;

  static std::optional<partial_aggregate> in(const record& row, std::size_t width) {
    if (row.rank != rank) return std::nullopt;
    const cell last = row.row()[width];
    return last.is_null() ? std::nullopt : std::optional{partial_aggregate{row_view{last.bytes}}};
  }

  /// Negative if they are taken back.
  [[nodiscard]] std::int64_t rows() const { return cells_[0].integer(); }

  /// The spelling of the key, and then those of the calls that do not `needs_distinct`.
  [[nodiscard]] std::string_view accumulators() const { return cells_[1].bytes; }

  void append_values(std::size_t set, std::vector<set_value>& into) const;

private:
  explicit partial_aggregate(row_view cells) : cells_{cells} {}

  row_view cells_;
};

/// For calls that all `has_accumulator`.
combining partial_aggregates(const group_layout& layout, const std::vector<aggregate_call>& calls);

} // namespace weir
