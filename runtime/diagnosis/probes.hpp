#pragma once

// The experiments for each sort of stage. Each returns nothing if none makes a difference.

#include <weir/runtime/diagnosis/experiment.hpp>
#include <weir/runtime/simulation/subject.hpp>

namespace weir::diagnostics {

/// Gives the same job each time, with nothing left from the last.
using subject_maker = std::function<simulation::subject()>;

/// What has been seen to change the job's output, and so what is worth varying.
enum class symptom : std::uint8_t {
  /// Nothing: the same run has gone two ways.
  repetition,
  date,
  /// The schedule or the faults of a run that goes the same way every time.
  seed,
};

struct probe_order {
  subject_maker make;
  symptom seen = symptom::seed;

  /// The stage, and of an operator the output that has differed.
  stream_id suspect;

  /// Its input in the run that failed, and in the run without faults.
  arrivals rows;
  arrivals calm;
};

std::optional<finding> probe_operator(const probe_order& order);
std::optional<finding> probe_sink(const probe_order& order);
std::optional<finding> probe_source(const probe_order& order);

/// Whichever of these fits the stage.
std::optional<finding> probe(const probe_order& order);

/// For a connector that runs alone, on a clock that stands still.
connector_context bench_context(const plan& job, const stage& which, file_system& files,
                                timestamp now);

struct resume_check {
  /// It went on from a position at least once, and gave rows to compare.
  bool conclusive = false;
  std::optional<finding> wrong;
};

/// Reads the start of a source that may be live, opening it again at its own positions on the way.
/// Nothing is reported to it as committed.
resume_check check_resuming(const stage& source, file_system& files);

} // namespace weir::diagnostics
