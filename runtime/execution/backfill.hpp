#pragma once

// A backfill brings new and rebuilt stages to the point at which a checkpoint has the others. It is
// a job of its own: those stages, scratch copies of what feeds them, and sources that replay the
// past. It stores no checkpoint and touches no sink. What it makes for sinks becomes rows in flight
// to them, so that one write of the merged checkpoint makes all of it count, or none.

#include <weir/runtime/execution/resume.hpp>

namespace weir {

/// A refusal for each operator whose past is known to be out of reach. Alters nothing.
std::vector<state_change> backfill_obstacles(const job_setup& setup, const job_record& job,
                                             const resume_point& point);

/// Runs the backfill that `point` needs, if any, and stores its result. Then removes the output
/// that is replaced. Returns the checkpoint to resume from.
std::shared_ptr<const checkpoint> backfill(const job_setup& setup, checkpoint_store& store,
                                           const resume_point& point, const run_options& options);

} // namespace weir
