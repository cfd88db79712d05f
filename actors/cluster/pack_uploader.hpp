#pragma once

#include <weir/actors/control/block_transfer.hpp>
#include <weir/actors/plan/plan.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

namespace weir {

/// Writes the new blocks of one worker's snapshots to the mirror, for one attempt. It gathers the
/// snapshots of all the worker's tasks, since a write costs the same for a small pack.
///
/// Invariant: a snapshot reaches the coordinator only behind the packs of all its blocks. A block
/// is taken to be in the mirror only if the same task's snapshot before had it too: every saved
/// checkpoint since its pack was written has then named it, so that nothing can have freed it.
class pack_uploader {
public:
  /// `pool` has every block that a task's latest snapshot names. All must outlive the uploader.
  pack_uploader(mirror_medium& medium, const plan& job, const deploy& order, node_id node,
                const block_pool& pool);

  /// Returns the snapshots that may go on now, in order.
  std::vector<snapshot_taken> offer(snapshot_taken taken);

  /// Returns all that wait, without waiting for the other tasks.
  std::vector<snapshot_taken> flush();

  [[nodiscard]] bool has_waiting() const { return !waiting_.empty(); }

private:
  /// Blocks that are freed together or read together. The operators' state is one group, and each
  /// part of a sink another: its rows are soon gone, and another node fetches them.
  using group = std::pair<std::size_t, std::string>;

  struct task_state {
    checkpoint_id latest = 0;
    std::set<block_id> named;
  };

  [[nodiscard]] bool is_sink(task_id task) const;
  void repack();

  mirror_medium& medium_;
  const plan& job_;
  layout tasks_;
  const block_pool& pool_;
  std::string job_mark_;
  std::uint32_t attempt_;
  node_id node_;
  std::size_t own_tasks_;

  /// Stands for the snapshot before a task's first.
  std::set<block_id> restored_;
  std::map<task_id, task_state> seen_;

  /// Those with the operators' state, oldest first.
  pack_list packs_;

  std::vector<snapshot_taken> waiting_;
  std::map<group, std::map<block_id, block>> outgoing_;
  std::size_t outgoing_bytes_ = 0;
  std::uint64_t groups_put_ = 0;
};

} // namespace weir
