#pragma once

#include <weir/actors/expressions/expression.hpp>
#include <weir/actors/operators/joins/join_layout.hpp>

namespace weir {

/// Pairs rows with equal keys and `left + lower <= right <= left + upper`.
stream_id add_interval_join(plan& job, const std::string& name, const join_inputs& inputs,
                            duration lower, duration upper,
                            const std::vector<expression>& conditions = {});

} // namespace weir
