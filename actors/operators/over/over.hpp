#pragma once

#include <weir/actors/operators/groups/group_stage.hpp>

namespace weir {

/// Window functions on one partitioning and order. Ties are broken by the rows' content.
struct over_clause {
  std::vector<sort_column> order;
  std::vector<over_call> calls;
};

/// Emits each row followed by its results. Throws `invalid_job`, in PostgreSQL's words, for offsets
/// that cannot work.
stream_id add_over(plan& job, const std::string& name, group_request request,
                   const over_clause& clause);

/// The first is for the timings `revised` and `by_instant`.
std::unique_ptr<stream_operator> make_recomputed_over(operator_context& context,
                                                      const group_layout& layout,
                                                      const over_clause& clause);

std::unique_ptr<stream_operator>
make_ordered_over(operator_context& context, const group_layout& layout, const over_clause& clause);

} // namespace weir
