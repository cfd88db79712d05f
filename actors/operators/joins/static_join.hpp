#pragma once

#include <weir/actors/expressions/expression.hpp>
#include <weir/actors/operators/joins/join_layout.hpp>

namespace weir {

/// Joins events with a finite table, and keeps their times. The second output has the errors of
/// `conditions`.
stream_id add_static_join(plan& job, const std::string& name, const join_inputs& inputs,
                          const std::vector<expression>& conditions);

} // namespace weir
