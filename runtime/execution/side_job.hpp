#pragma once

#include <weir/actors/plan/job_setup.hpp>
#include <weir/runtime/execution/run_options.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>

namespace weir {

/// Runs a job without sinks in this process, from `start` until its sources are drained, and
/// returns its only checkpoint, which is not stored. It spills into `store` and draws its attempts'
/// numbers from there, so that its blocks can join those of the store's own job.
checkpoint run_side_job(const std::shared_ptr<const job_setup>& setup, checkpoint_store& store,
                        checkpoint start, const run_options& options);

} // namespace weir
