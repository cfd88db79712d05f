#pragma once

// The actors that serve the coordinator for a whole run.

#include <weir/actors/messaging/dispatcher.hpp>
#include <weir/actors/plan/job_setup.hpp>

namespace weir {

class block_exchange;

/// The one thread that talks to the job's store, which must outlive it. Only a cluster has a
/// exchange.
std::unique_ptr<store_mailbox> make_store_actor(dispatcher& actors, checkpoint_store& store,
                                                std::unique_ptr<block_exchange> exchange);

/// Publishes one sink's transactions. It outlives attempts, so that a recovery queues behind a
/// commit that is still under way rather than racing with it.
std::unique_ptr<committer_mailbox>
make_committer(dispatcher& actors, std::shared_ptr<const job_setup> setup, std::size_t stage);

/// Spawns and stops the tasks that a layout places on `node`.
std::unique_ptr<node_mailbox> make_node(dispatcher& actors, std::shared_ptr<const job_setup> setup,
                                        node_id node);

} // namespace weir
