#pragma once

// A command that is given only a state folder needs the job too, if the blocks are in its mirror.

#include <weir/runtime/command/invocation.hpp>
#include <weir/state/stores/mirror/partial_checkpoint.hpp>

namespace weir {

/// `--job`. A program's own job is used without it.
parameter job_flag();

[[nodiscard]] bool knows_job(const invocation& call);

/// Throws unless it `knows_job`.
void require_job(const invocation& call, const partial_checkpoint& folder);

/// Fills `into`, which has the record of the folder's job, with the mirror's checkpoint: that of
/// `folder`, or a later one. Throws if no job is known, or if its mirror does not have it.
std::shared_ptr<const checkpoint>
fetch_from_job_mirror(invocation& call, const partial_checkpoint& folder, checkpoint_store& into);

} // namespace weir
