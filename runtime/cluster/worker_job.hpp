#pragma once

#include <weir/actors/plan/plan.hpp>

namespace weir {

class checkpoint_mirror;

/// What a worker makes of the coordinator's bundle.
struct worker_job {
  plan graph;

  /// May be null.
  std::shared_ptr<const checkpoint_mirror> mirror;
};

} // namespace weir
