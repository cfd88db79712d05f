#pragma once

#include <functional>
#include <string>

namespace weir::simulation {

/// Where a run's trace goes, if anywhere.
struct tracer {
  std::function<void(const std::string& line)> print;

  /// Adds every message and call to the starts, faults, checkpoints and commits.
  bool every_event = false;

  explicit operator bool() const { return print != nullptr; }
};

} // namespace weir::simulation
