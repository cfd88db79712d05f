// A worker's store actor stands between its tasks and the durable copy of their blocks. That is the
// coordinator's store, or else a mirror that the worker reads and writes by itself.

#include <weir/actors/cluster/block_cache.hpp>

#include <weir/actors/cluster/pack_uploader.hpp>
#include <weir/actors/messaging/actor_timer.hpp>
#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/stores/mirror/mirror_contents.hpp>
#include <weir/state/stores/mirror/packs.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <list>

namespace weir {
namespace {

/// How long a snapshot waits for those of the worker's other tasks, to share a pack with them.
constexpr duration upload_linger = std::chrono::milliseconds{250};

/// Gets blocks from the mirror a pack at a time, so that other mail is read in between.
class pack_fetch {
public:
  pack_fetch(const pack_list& packs, const std::set<block_id>& ids, const block_pool& pool) {
    for (const block_id& id : ids) {
      if (!pool.has(id)) lacking_.insert(id);
    }
    packs_ = pack_index{packs}.packs_with(lacking_);
  }

  [[nodiscard]] bool done() const { return lacking_.empty(); }

  void step(mirror_medium& medium, block_pool& pool) {
    WEIR_ASSERT(!packs_.empty());
    try {
      read_packs(medium, {packs_.back()}, lacking_, [&](std::vector<block> blocks) {
        for (block& each : blocks) {
          lacking_.erase(each.id);
          pool.receive(std::move(each));
        }
      });
    } catch (const error& cause) {
      // A coordinator that has taken over may have freed it, which a rollback brings to light.
      throw error{cause.code() == errc::damaged_state ? errc::io : cause.code(), cause.what()};
    }
    packs_.pop_back();
  }

private:
  std::set<block_id> lacking_;
  pack_list packs_;
};

class cache_actor final : public cache_mailbox {
public:
  cache_actor(dispatcher& actors, block_cache& cache, std::shared_ptr<const job_setup> setup,
              node_id node)
      : actors_{actors}, cache_{cache}, setup_{std::move(setup)}, self_{cache_address(node)},
        linger_{actors, cache_address(node), 0}, next_step_{actors, cache_address(node), 1} {}

  void on(deploy order) override {
    self_.attempt = order.attempt;
    uses_mirror_ = order.uses_mirror;
    if (uses_mirror_) open_mirror(order);
    const std::set<block_id> needed = cache_.begin_attempt(order, self_.node, setup_->memory / 2);
    announce(order, needed);
    if (uses_mirror_) {
      uploader_.emplace(*medium_, setup_->job, order, self_.node, cache_.pool());
      from_mirror_.emplace(std::exchange(order.packs, {}), needed, cache_.pool());
    } else {
      from_coordinator_.emplace(actors_, self_.attempt, self_.node, coordinator_address.node);
      from_coordinator_->begin(needed, cache_.pool());
    }
    waiting_ = std::move(order);
    pass_on_complete();
  }

  void on(commit_sink order) override {
    if (!uploader_ || order.attempt != self_.attempt) return;
    const std::set<block_id> needed = block_ids_of(order.transaction);
    block_pool rows = cache_.pool_with(needed, setup_->memory / 4);
    pack_fetch fetch{std::exchange(order.packs, {}), needed, rows};
    commits_.push_back({std::move(order), std::move(rows), std::move(fetch)});
    pass_on_complete();
  }

  void on(block_sent arrived) override {
    if (!from_coordinator_ || arrived.attempt != self_.attempt) return;
    from_coordinator_->on(std::move(arrived), cache_.pool());
    pass_on_complete();
  }

  void on(wake timer) override {
    const bool has_lingered = linger_.rings(timer);
    const bool may_step = next_step_.rings(timer);
    if (has_lingered && uploader_) send_on(uploader_->flush());
    if (!may_step) return;
    if (from_mirror_) {
      from_mirror_->step(*medium_, cache_.pool());
    } else if (!commits_.empty()) {
      commits_.front().fetch.step(*medium_, commits_.front().rows);
      // The sinks take turns, so that one with a backlog does not hold up the others.
      commits_.splice(commits_.end(), commits_, commits_.begin());
    }
    pass_on_complete();
  }

  void on(tear_down order) override {
    end_attempt();
    actors_.send(node_address(self_.node), order);
  }

  void on(snapshot_taken taken) override {
    cache_.note_snapshot(taken);
    if (!uses_mirror_) return actors_.send(store_address(), std::move(taken));
    if (!uploader_) return;
    const bool had_waiting = uploader_->has_waiting();
    send_on(uploader_->offer(std::move(taken)));
    if (!uploader_->has_waiting()) return linger_.cancel();
    if (!had_waiting) linger_.set(upload_linger);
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
    end_attempt();
    medium_.reset();
    actors_.send(coordinator_address, actor_failed{self_, cause.code(), cause.what()});
    return true;
  }

private:
  /// An order for a committer on this node, until its rows are here.
  struct waiting_commit {
    commit_sink order;
    block_pool rows;
    pack_fetch fetch;
  };

  /// Packs in another bucket than the coordinator's would make checkpoints that nobody can restore.
  void open_mirror(const deploy& order) {
    if (!setup_->workers_use_mirror()) {
      throw error{errc::invalid_job, "the workers write their state to the job's mirror, and this "
                                     "one has none; give it the same in worker_options::mirror"};
    }
    if (!medium_) medium_ = setup_->mirror->open();
    const job_record found = read_mirrored_job(*medium_);
    if (found.id == order.job_id && found.attempt >= order.attempt) return;
    throw error{errc::invalid_job,
                fmt::format("what this worker finds in {} is not the coordinator's mirror; give "
                            "every node the same endpoint, bucket and prefix",
                            medium_->label())};
  }

  void announce(const deploy& order, const std::set<block_id>& needed) {
    setup_->inform(fmt::format("running {} of the job's {} instances", cache_.slots().size(),
                               order.tasks.tasks()));
    if (needed.empty()) return;
    const auto held =
        std::ranges::count_if(needed, [&](const block_id& id) { return cache_.pool().has(id); });
    setup_->inform(fmt::format("restoring checkpoint {}: {} blocks are here, fetching {}",
                               order.restored->id, held, std::ssize(needed) - held));
  }

  void send_on(std::vector<snapshot_taken> uploaded) {
    for (snapshot_taken& each : uploaded) actors_.send(store_address(), std::move(each));
  }

  void pass_on_complete() {
    if ((from_coordinator_ && from_coordinator_->done()) || (from_mirror_ && from_mirror_->done()))
      deploy_tasks();
    for (waiting_commit& each : commits_) {
      if (!each.fetch.done()) continue;
      each.rows.spill_overflow();
      each.rows.fill(each.order.transaction);
      const auto committer = committer_address(each.order.stage, self_.attempt, self_.node);
      actors_.send(committer, std::move(each.order));
    }
    commits_.remove_if([](const waiting_commit& each) { return each.fetch.done(); });
    if (from_mirror_ || !commits_.empty()) next_step_.set(duration{0});
  }

  void deploy_tasks() {
    from_coordinator_.reset();
    from_mirror_.reset();
    cache_.pool().spill_overflow();
    if (waiting_.restored) {
      auto filled = std::make_shared<checkpoint>(*waiting_.restored);
      for_each_block(*filled, [&](block& named) { named = cache_.pool().at(named.id); });
      waiting_.restored = std::move(filled);
    }
    actors_.send(node_address(self_.node), std::exchange(waiting_, {}));
  }

  void end_attempt() {
    from_coordinator_.reset();
    from_mirror_.reset();
    uploader_.reset();
    commits_.clear();
    waiting_ = {};
  }

  dispatcher& actors_;
  block_cache& cache_;
  std::shared_ptr<const job_setup> setup_;

  /// Its attempt is the one deployed last.
  address self_;

  deploy waiting_;
  std::optional<block_fetch> from_coordinator_;

  bool uses_mirror_ = false;
  std::unique_ptr<mirror_medium> medium_;
  std::optional<pack_fetch> from_mirror_;
  std::optional<pack_uploader> uploader_;

  /// At most one for each sink.
  std::list<waiting_commit> commits_;
  actor_timer linger_;
  actor_timer next_step_;
};

} // namespace

std::unique_ptr<cache_mailbox> make_cache_actor(dispatcher& actors, block_cache& cache,
                                                std::shared_ptr<const job_setup> setup,
                                                node_id node) {
  return std::make_unique<cache_actor>(actors, cache, std::move(setup), node);
}

} // namespace weir
