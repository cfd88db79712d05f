#pragma once

#include <weir/actors/expressions/functions.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Emits each row once for every place in the longest of its `sets`, with its time, rank and count.
/// The sets' columns follow, padded with nulls, and then the place if there is `ordinality`. If it
/// `keeps_empty`, a row whose sets are empty appears once. Errors go to a second output.
stream_id add_unnest(plan& job, const std::string& name, stream_id from, std::vector<set_call> sets,
                     bool ordinality, bool keeps_empty, stream_info result);

} // namespace weir
