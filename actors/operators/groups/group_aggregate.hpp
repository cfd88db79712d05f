#pragma once

#include <weir/actors/operators/groups/group_stage.hpp>

namespace weir {

/// Emits each group's key and results. Without a key there is one row from the first barrier on.
stream_id add_aggregate(plan& job, const std::string& name, group_request request,
                        const std::vector<aggregate_call>& calls);

/// For `settings`: the calls with the types of their arguments.
std::string describe_calls(const schema& input, std::span<const aggregate_call> calls);

} // namespace weir
