#pragma once

#include <weir/actors/messaging/cluster_messages.hpp>
#include <weir/actors/plan/job_setup.hpp>

#include <set>
#include <span>

namespace weir {

/// Whether a source or sink can only run in the coordinator's process.
bool is_bound_to_coordinator(const job_setup& setup, const stage& which);

/// The stages that must run on one node with this one, itself among them, ascending.
std::vector<std::size_t> stages_placed_with(const plan& job, std::size_t stage);

/// Whether it is a sink whose committer runs beside its tasks, where the workers use the mirror.
bool commits_beside_tasks(const stage& which);

/// Where such a committer runs. Those of a job's sinks are spread over the nodes.
node_id committer_node(const plan& job, const layout& tasks, std::size_t stage);

/// Where the workers use the mirror: the blocks that the process of a coordinator with these
/// labels may have to read.
std::set<block_id> blocks_for_coordinator(const job_setup& setup,
                                          const std::vector<std::string>& labels,
                                          const checkpoint& restored);

struct candidate {
  node_id node = 0;

  /// Ascending.
  std::span<const task_slot> slots;
};

/// Spreads the instances of a stage evenly over `nodes`. As far as that allows, an instance stays
/// where its blocks are. Stages that start alike end alike, which keeps forward edges local.
void spread_stage(layout& tasks, std::size_t stage, std::span<const candidate> nodes);

/// The instances that `tasks` places on a node, ascending.
std::vector<task_slot> slots_on(const layout& tasks, node_id node);

} // namespace weir
