#pragma once

#include <cstdint>
#include <string_view>

namespace weir::diagnostics {

/// Why a simulated job has failed. Each but the first two is given only if an experiment shows it.
enum class cause : std::uint8_t {
  /// It has not failed, or it has failed on its own, in the run without faults.
  none,
  unknown,
  /// The same run gives other rows the next time, or at another time.
  impure_code,
  state_outside_checkpoint,
  arrival_order,
  /// The rows depend on how many instances share the work.
  parallelism,
  source_does_not_resume,
  sink_not_idempotent,
  sink_loses_rows,
};

/// Such as `state outside the checkpoint`.
std::string_view to_string(cause kind);

} // namespace weir::diagnostics
