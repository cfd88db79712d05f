#pragma once

// The one place that knows format 1. Stores, mirrors and backups carry a checkpoint in the format
// that it was written in. Just before a job resumes, the steps of steps.hpp make a copy in today's
// format, which shares the blocks that need no change and keeps new ones in memory or in a scratch
// file. So a check, a refusal or a crash leaves the stored checkpoint as it was, until the run
// replaces it as it does any checkpoint: in one transaction.

#include <weir/actors/plan/job_setup.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>

#include <memory>

namespace weir {

/// `stored` itself if it is null or has today's format. Alters nothing.
std::shared_ptr<const checkpoint> in_current_format(std::shared_ptr<const checkpoint> stored,
                                                    const job_setup& setup, const job_record& job);

/// Only what the sink's writers have prepared, for a fresh start, which needs nothing else.
stage_state sink_in_current_format(stage_state sink, std::uint32_t format);

} // namespace weir
