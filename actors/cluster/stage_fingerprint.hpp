#pragma once

#include <weir/actors/cluster/link_messages.hpp>

namespace weir {

std::vector<stage_fingerprint> fingerprints_of(const plan& job);

/// Why a worker whose plan is `own` cannot work for the coordinator, if it cannot.
std::optional<std::string> mismatch_with(const plan& own,
                                         const std::vector<stage_fingerprint>& coordinators);

} // namespace weir
