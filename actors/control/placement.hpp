#pragma once

#include <weir/actors/messaging/cluster_messages.hpp>

#include <span>

namespace weir {

/// Whether a source or sink can only run in the coordinator's process.
bool is_bound_to_coordinator(const stage& which);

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
