#pragma once

// From a failure to its cause, in three steps. The rows that each stage got in a calm run and in
// the failing one show where the difference begins. Experiments on that stage alone show why. The
// job is then cut down to the fewest rows and faults that still fail there.

#include <weir/runtime/diagnosis/shrinker.hpp>

namespace weir::diagnostics {

struct explanation {
  finding found;

  /// The input and faults that it takes, as lines of the report; empty if that is not known.
  std::string smallest_case;
};

/// Explains why the second of two runs has published other rows, or has not come to its end.
explanation explain(const subject_maker& make, const simulation::simulation_options& options,
                    const failing_case& runs);

/// Looks for the impure stage of a job whose failure has not come again.
explanation explain_fluke(const subject_maker& make, const observation& calm);

} // namespace weir::diagnostics
