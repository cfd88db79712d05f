#pragma once

#include <weir/actors/plan/job_setup.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>

namespace weir {

/// Frees what servers keep for the job's sources, and returns the names of that.
std::vector<std::string> free_servers(const job_setup& setup, const job_record& job);

/// Discards the job's state, what servers keep for it, and the output that is provably its own.
void start_afresh(const job_setup& setup, checkpoint_store& store);

} // namespace weir
