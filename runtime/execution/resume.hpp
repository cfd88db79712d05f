#pragma once

// Whether, and from what, a job may resume. Nothing here alters the store or the output.

#include <weir/actors/plan/job_setup.hpp>
#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/execution/stage_fates.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>

namespace weir {

/// On a stored sink: its earlier output, which a rebuild replaces, may not be gone yet.
inline constexpr const char* replaces_output_note = ".replaces_output";

struct resume_point {
  std::vector<state_change> changes;

  /// The stored checkpoint with only the state that is kept; null if there is none.
  std::shared_ptr<const checkpoint> from;

  /// By stage; empty if there is no checkpoint.
  std::vector<stage_fate> fates;

  /// The sinks whose earlier output must go before the job runs.
  std::vector<std::size_t> replaced;

  /// The job has run to its end, and neither it nor its input has changed.
  bool finished = false;
};

/// What becomes of each operator's state. Looks at no input or output.
resume_point match_state(const job_setup& setup, const job_record& job,
                         const std::shared_ptr<const checkpoint>& stored, const run_options& asked);

/// Throws if the inputs or outputs do not fit the stored state; refusals of an operator's state are
/// only listed.
resume_point find_resume_point(const job_setup& setup, const job_record& job,
                               const std::shared_ptr<const checkpoint>& stored,
                               const run_options& asked);

void throw_if_refused(const std::vector<state_change>& changes);

/// The context in which a connector is verified or discarded, before any attempt.
connector_context context_before_start(const job_setup& setup, std::size_t stage,
                                       const job_record& job);

} // namespace weir
