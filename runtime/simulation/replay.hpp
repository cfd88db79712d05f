#pragma once

// Replaying one seed of a test program, which has no command line of ours.

#include <weir/runtime/simulation/run.hpp>

namespace weir::simulation {

struct seed_range {
  std::uint64_t first = 1;
  std::uint64_t count = 0;
  tracer trace;
};

/// Seeds 1 to `count`; or only the one in `WEIR_SEED`, traced to standard output if `WEIR_TRACE` is
/// set too. If that is `all`, the trace has every event.
seed_range seeds_or_replay(std::uint64_t count);

/// The settings of those variables that replay `seed`.
std::string replay_variables(std::uint64_t seed);

} // namespace weir::simulation
