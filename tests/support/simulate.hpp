#pragma once

// Campaigns for weir's own tests. The environment steers them all:
//
//   WEIR_SEED_SCALE=100   runs 100 times as many seeds. The default is 1 in an optimized build, and
//                         0.1 in any other or under a sanitizer.
//   WEIR_SEED=7           runs only that seed, and WEIR_TRACE=1 prints its events.

#include <weir/runtime/simulation/random_source.hpp>
#include <weir/runtime/simulation/simulator.hpp>

namespace weir::test {

/// Fails the test unless about `seeds` seeds pass.
simulation::campaign_result check_seeds(simulation::simulator job, std::uint64_t seeds);

/// The same over many jobs, ten seeds to each. `make` gets the job's number, to seed its input
/// with.
simulation::campaign_result
check_seeds(const std::function<simulation::simulator(std::uint64_t job)>& make,
            std::uint64_t seeds);

} // namespace weir::test
