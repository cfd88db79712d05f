#pragma once

#include <weir/actors/control/block_transfer.hpp>
#include <weir/actors/plan/job_setup.hpp>

namespace weir {

/// What a worker keeps of a job's state from one attempt to the next: its share of the latest
/// published checkpoint, and of those under way. Losing it costs only time.
class block_cache {
public:
  /// `store` takes what does not fit in memory, and must outlive the cache. If `lasting`, it also
  /// gets every published checkpoint, and what it holds from an earlier process is used.
  block_cache(checkpoint_store& store, bool lasting);

  /// The instances that it has blocks of.
  [[nodiscard]] const std::vector<task_slot>& slots() const { return slots_; }

  /// Drops every block that the new attempt does not need, and returns the ids of those it does.
  std::set<block_id> begin_attempt(const deploy& order, node_id node, std::size_t heap_budget);

  void note_snapshot(const snapshot_taken& taken);
  void note_published(checkpoint_id id);

  /// Stores blocks for a task, and holds their mapped twins in their place.
  std::vector<block> spill(std::span<const block> blocks);

  block_pool& pool() { return pool_; }

  /// Another pool on its store, for blocks that are only passing through. It starts with those of
  /// `ids` that are here.
  [[nodiscard]] block_pool pool_with(const std::set<block_id>& ids, std::size_t heap_budget) const;

private:
  void load();
  void save(checkpoint_id id);

  checkpoint_store& store_;
  bool lasting_;
  block_pool pool_;
  job_record job_;
  std::vector<task_slot> slots_;
  std::map<checkpoint_id, std::set<block_id>> named_;
};

/// The store actor of a worker for as long as it is `node`. `cache` must outlive it.
std::unique_ptr<cache_mailbox> make_cache_actor(dispatcher& actors, block_cache& cache,
                                                std::shared_ptr<const job_setup> setup,
                                                node_id node);

} // namespace weir
