#pragma once

// The actors that serve the coordinator for a whole run.

#include <weir/actors/control/coordinator.hpp>
#include <weir/actors/messaging/dispatcher.hpp>
#include <weir/actors/plan/job_setup.hpp>

namespace weir {

/// The one thread that talks to the job's store, which must outlive it.
std::unique_ptr<store_mailbox> make_store_actor(dispatcher& actors, checkpoint_store& store,
                                                std::shared_ptr<const job_setup> setup,
                                                const coordinator_options& options);

/// Publishes one sink's transactions. Beside the coordinator it outlives attempts, so that a
/// recovery queues behind a commit that is still under way rather than racing with it. One that
/// runs beside the sink's tasks ends with them, and the destination fences it off if it is lost.
std::unique_ptr<committer_mailbox> make_committer(dispatcher& actors,
                                                  std::shared_ptr<const job_setup> setup,
                                                  typed_address<committer_mailbox> at);

/// Spawns and stops the tasks that a layout places on `node`.
std::unique_ptr<node_mailbox> make_node(dispatcher& actors, std::shared_ptr<const job_setup> setup,
                                        node_id node);

} // namespace weir
