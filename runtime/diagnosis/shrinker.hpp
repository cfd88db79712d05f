#pragma once

#include <weir/runtime/diagnosis/input_filter.hpp>
#include <weir/runtime/diagnosis/observation.hpp>

namespace weir::diagnostics {

/// Two runs of one job on one input, of which the second has gone wrong.
struct failing_case {
  symptom seen = symptom::seed;
  observation calm;
  observation failed;

  /// Of the second run, if that is the symptom.
  std::optional<timestamp> date;
};

struct shrunk_case {
  failing_case runs;
  std::vector<input_id> rows;
  std::size_t rows_before = 0;

  /// The search was given up while rows could perhaps still be dropped.
  bool cut_short = false;
};

/// The fewest input rows, and then the fewest faults, with which two runs still `differ_alike`.
/// Nothing if the input cannot be cut: it is endless or acked, or the failure does not come again.
/// A source that `misreads` may give a row another rank, so rows are then known by content alone.
std::optional<shrunk_case>
shrink(const subject_maker& make, const simulation::simulation_options& options,
       const failing_case& whole, bool misreads,
       const std::function<bool(const observation& calm, const observation& failed)>& differ_alike);

} // namespace weir::diagnostics
