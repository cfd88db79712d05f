#include <weir/actors/cluster/block_cache.hpp>

#include <weir/actors/control/placement.hpp>
#include <weir/state/checkpoints/manifest.hpp>

namespace weir {
namespace {

/// Starts the job id in a worker's store, so that no job's only copy is ever taken for a cache.
constexpr std::string_view cache_mark = "cache of ";

/// A cached checkpoint has one stage with one part: the blocks, and a row of the slots.
constexpr const char* cache_name = "worker cache";

class cache_actor final : public cache_mailbox {
public:
  cache_actor(dispatcher& actors, block_cache& cache, std::shared_ptr<const job_setup> setup,
              node_id node)
      : actors_{actors}, cache_{cache}, setup_{std::move(setup)}, self_{cache_address(node)} {}

  void on(deploy order) override {
    self_.attempt = order.attempt;
    const std::set<block_id> needed = cache_.begin_attempt(order, self_.node, setup_->memory / 2);
    const auto held = std::count_if(needed.begin(), needed.end(),
                                    [&](const block_id& id) { return cache_.pool().has(id); });
    const std::size_t share = cache_.slots().size();
    setup_->inform("running " + std::to_string(share) + " of the job's " +
                   std::to_string(order.tasks.tasks()) + " instances");
    if (!needed.empty()) {
      setup_->inform("restoring checkpoint " + std::to_string(order.restored->id) + ": " +
                     std::to_string(held) + " blocks are here, fetching " +
                     std::to_string(std::ssize(needed) - held));
    }
    waiting_ = std::move(order);
    fetch_.emplace(actors_, self_.attempt, self_.node, coordinator_address.node);
    fetch_->begin(needed, cache_.pool());
    deploy_if_complete();
  }

  void on(block_sent arrived) override {
    if (!fetch_ || arrived.attempt != self_.attempt) return;
    fetch_->on(std::move(arrived), cache_.pool());
    deploy_if_complete();
  }

  void on(tear_down order) override {
    fetch_.reset();
    waiting_ = {};
    actors_.send(node_address(self_.node), order);
  }

  void on(snapshot_taken taken) override {
    cache_.note_snapshot(taken);
    actors_.send(store_address(), std::move(taken));
  }

  void on(blocks_wanted request) override {
    if (request.attempt != self_.attempt) return;
    answer_request(actors_, self_.node, request, cache_.pool(), setup_->limits.transfer_bytes);
  }

  void on(checkpoint_ended ended) override {
    if (ended.saved) cache_.note_published(ended.id);
  }

  void on(spill_blocks order) override {
    actors_.send(order.from, blocks_spilled{cache_.spill(order.blocks)});
  }

  bool fail(const error& cause) override {
    fetch_.reset();
    actors_.send(coordinator_address, actor_failed{self_, cause.code(), cause.what()});
    return true;
  }

private:
  void deploy_if_complete() {
    if (!fetch_->done()) return;
    fetch_.reset();
    cache_.pool().spill_overflow();
    if (waiting_.restored) {
      auto filled = std::make_shared<checkpoint>(*waiting_.restored);
      for_each_block(*filled, [&](block& named) { named = cache_.pool().at(named.id); });
      waiting_.restored = std::move(filled);
    }
    actors_.send(node_address(self_.node), std::exchange(waiting_, {}));
  }

  dispatcher& actors_;
  block_cache& cache_;
  std::shared_ptr<const job_setup> setup_;

  /// Its attempt is the one deployed last.
  address self_;

  deploy waiting_;
  std::optional<block_fetch> fetch_;
};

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
  if (order.restored)
    for_each_block(*order.restored, [&](const block& named) { needed.insert(named.id); });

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

std::unique_ptr<cache_mailbox> make_cache_actor(dispatcher& actors, block_cache& cache,
                                                std::shared_ptr<const job_setup> setup,
                                                node_id node) {
  return std::make_unique<cache_actor>(actors, cache, std::move(setup), node);
}

} // namespace weir
