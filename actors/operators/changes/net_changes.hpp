#pragma once

#include <weir/actors/operators/idle_timer.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Gathers a view's changes until a barrier, and emits their net effect from one instance: first
/// all that leaves, and then all that comes. Each barrier cuts the view at a true answer, so by
/// whatever key a reader keeps the rows, it sees the old one leave before the new one comes. What
/// it emits `when_idle` is no such cut.
///
/// While a row of `errors` stands it emits nothing, and if one stands at the end, the job fails.
stream_id add_net_changes(plan& job, const std::string& name, stream_id from,
                          std::optional<stream_id> errors = std::nullopt,
                          publishing when = publishing::at_barriers);

/// Whether the stream has come from that stage unchanged.
bool is_net(const plan& job, stream_id changes);

} // namespace weir
