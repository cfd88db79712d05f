#pragma once

#include <weir/actors/expressions/expression.hpp>
#include <weir/actors/operators/joins/join_layout.hpp>

namespace weir {

/// As `upper`, or negated as `lower`: no bound at that end.
inline constexpr duration unbounded = duration::max();

/// Pairs rows with equal keys and `left + lower <= right <= left + upper`.
stream_id add_interval_join(plan& job, const std::string& name, const join_inputs& inputs,
                            duration lower, duration upper,
                            const std::vector<expression>& conditions = {});

/// An interval join with a bound at one end or none, which needs event times only for a bound. By
/// default it pauses no source. Without a bound, a row is unmatched once the other input has ended.
stream_id add_event_join(plan& job, const std::string& name, const join_inputs& inputs,
                         duration lower, duration upper, const std::vector<expression>& conditions);

} // namespace weir
