#pragma once

#include <weir/actors/cluster/link_messages.hpp>
#include <weir/actors/cluster/transport.hpp>
#include <weir/actors/plan/job_setup.hpp>

namespace weir {

/// The coordinator's link actor, which admits workers, numbers them and carries their mail. Spawn
/// it before its transport listens. It admits nobody until it gets `start`.
std::unique_ptr<link_mailbox> make_coordinator_links(dispatcher& actors,
                                                     std::unique_ptr<transport> network,
                                                     std::shared_ptr<const job_setup> setup,
                                                     leadership self, job_offer job);

} // namespace weir
