#pragma once

#include <weir/actors/channels/task_place.hpp>

namespace weir {

/// The actor that runs one writer of a sink, or keeps the rows for the checkpoint if there is none.
std::unique_ptr<sink_mailbox> make_sink_host(const task_place& place, const checkpoint* restored);

/// What a checkpoint, which may be null, adds to the sink at `stage` of `job`.
sink_transaction transaction_of(const std::shared_ptr<const checkpoint>& from, const plan& job,
                                std::size_t stage);

/// The counts, and what the writers prepared, of a sink that the job may no longer have.
sink_transaction summary_of(const stage_state& sink);

} // namespace weir
