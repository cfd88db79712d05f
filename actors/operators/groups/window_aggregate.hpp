#pragma once

#include <weir/actors/operators/aggregates/calls.hpp>
#include <weir/actors/operators/windows/window_assignment.hpp>

namespace weir {

/// For each window and key: the key, `window_start`, `window_end` and the results, at the window's
/// last instant. If any result can fail, errors go to a second output.
stream_id add_window_aggregate(plan& job, const std::string& name,
                               const assignment_request& windows,
                               const std::vector<aggregate_call>& calls);

} // namespace weir
