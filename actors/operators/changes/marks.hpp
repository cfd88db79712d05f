#pragma once

// Where counts turn into columns that people can read, and a count of n into n rows.

#include <weir/actors/operators/idle_timer.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

/// The column that shows a changelog's changes: the one that it has for that, or else the one that
/// `add_marks` adds. Nothing if no row ever leaves.
std::optional<std::string> mark_of(const stream_info& changes);

/// The stages between a changelog and a sink that records it, named `SINK/PART`. If the rows have
/// no column for their marks, they get one at `place`: by default `_op` first, or `__deleted` last.
/// Counts are 1 or -1.
stream_id add_marks(plan& job, const std::string& sink, stream_id from,
                    std::optional<std::size_t> place = std::nullopt,
                    publishing when = publishing::at_barriers);

/// The same rows as events. Also by event time and rank, a row leaves after it has come, and before
/// the row that replaces it comes.
stream_id add_change_events(plan& job, const std::string& name, stream_id from);

} // namespace weir
