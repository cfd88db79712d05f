#include <weir/actors/cluster/block_cache.hpp>

#include <weir/actors/control/placement.hpp>

namespace weir {
namespace {

/// Starts the job id in a worker's store, so that no job's only copy is ever taken for a cache.
constexpr std::string_view cache_mark = "cache of ";

/// A cached checkpoint has one stage with one part: the blocks, and a row of the slots.
constexpr const char* cache_name = "worker cache";

} // namespace

block_cache::block_cache(checkpoint_store& store, bool lasting)
    : store_{store}, lasting_{lasting}, pool_{store, 0} {
  if (lasting) load();
}

void block_cache::load() {
  job_ = store_.job();
  if (!job_.id.empty() && !job_.id.starts_with(cache_mark)) {
    throw error{errc::invalid_job,
                "the worker's folder holds a job's checkpoints; give the worker one of its own"};
  }
  std::shared_ptr<const checkpoint> cached;
  try {
    cached = store_.latest();
  } catch (const error& cause) {
    if (cause.code() != errc::damaged_state) throw;
    store_.clear();
    job_ = {};
  }
  if (!cached) return;
  const state_part& part = cached->stages.at(0).snapshots.at(0).parts.at(0);
  for (const block& each : part.blocks) pool_.hold(each);
  for (cell_reader cells{part.data}; !cells.done();) {
    slots_.push_back({static_cast<std::uint32_t>(cells.next().integer()),
                      static_cast<std::uint32_t>(cells.next().integer())});
  }
}

std::set<block_id> block_cache::begin_attempt(const deploy& order, node_id node,
                                              std::size_t heap_budget) {
  std::set<block_id> needed;
  if (order.restored) needed = block_ids_of(*order.restored);

  // Ids mean other bytes in another job, or in one whose state was put back from a backup.
  const job_record next{.id = std::string{cache_mark} + order.job_id, .attempt = order.attempt};
  const bool same_history = next.id == job_.id && next.attempt > job_.attempt;
  pool_.keep_only(same_history ? needed : std::set<block_id>{});
  pool_.set_heap_budget(heap_budget);
  if (!same_history && !job_.id.empty()) store_.clear();
  if (lasting_) store_.set_job(next);
  job_ = next;
  slots_ = slots_on(order.tasks, node);
  named_.clear();
  return needed;
}

void block_cache::note_snapshot(const snapshot_taken& taken) {
  for (const state_part& part : taken.state.parts) {
    for (const block& each : part.blocks) {
      if (!pool_.has(each.id)) pool_.hold(each);
      named_[taken.id].insert(each.id);
    }
  }
}

void block_cache::note_published(checkpoint_id id) {
  named_.erase(named_.begin(), named_.lower_bound(id));
  std::set<block_id> needed;
  for (const auto& [checkpoint, ids] : named_) needed.insert(ids.begin(), ids.end());
  pool_.keep_only(needed);
  if (lasting_) save(id);
}

void block_cache::save(checkpoint_id id) {
  byte_buffer cells;
  for (const task_slot& each : slots_) row_writer{cells}.integer(each.stage).integer(each.instance);
  state_part part{.name = cache_name, .data = std::string{cells.view()}};
  for (const block_id& each : named_[id]) part.blocks.push_back(pool_.at(each));
  stage_state stage{.name = cache_name, .type = cache_name, .stateful = true};
  stage.snapshots.emplace_back().parts.push_back(std::move(part));
  store_.save({.id = id, .stages = {std::move(stage)}});
}

std::vector<block> block_cache::spill(std::span<const block> blocks) {
  std::vector<block> twins = store_.spill(blocks);
  for (const block& each : twins) {
    if (pool_.has(each.id)) pool_.hold(each);
  }
  return twins;
}

block_pool block_cache::pool_with(const std::set<block_id>& ids, std::size_t heap_budget) const {
  block_pool made{store_, heap_budget};
  for (const block_id& id : ids) {
    if (pool_.has(id)) made.hold(pool_.at(id));
  }
  return made;
}

} // namespace weir
