#pragma once

#include <weir/actors/operators/aggregates/accumulator.hpp>
#include <weir/actors/operators/groups/gathering.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Emits a few rows that mean to their reader what all those of one group in one batch do.
using group_combiner = std::function<void(record_list rows, batch_builder& out)>;

struct combining {
  /// Makes that of one instance.
  std::function<group_combiner()> make;
  /// A group must have at least as many rows in a batch to gain from it.
  std::size_t least_rows = 2;
  /// A last column, which only the combined rows have.
  std::optional<column> extra = {};
};

/// The stage `NAME/partial`, which combines the rows of hot groups where they are, so that the
/// instance which owns such a group is not given them all. It keeps nothing between batches.
stream_id add_combiner(plan& job, const std::string& name, stream_id from, const key_columns& key,
                       combining how);

} // namespace weir
