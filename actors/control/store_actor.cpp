#include <weir/actors/control/services.hpp>

#include <weir/actors/control/block_exchange.hpp>
#include <weir/actors/control/placement.hpp>
#include <weir/state/checkpoints/manifest.hpp>

namespace weir {
namespace {

class store_actor final : public store_mailbox {
public:
  store_actor(dispatcher& actors, checkpoint_store& store, std::shared_ptr<const job_setup> setup,
              const coordinator_options& options)
      : actors_{actors}, store_{store}, setup_{std::move(setup)}, cluster_{options.cluster},
        uses_mirror_{options.uses_mirror(*setup_)} {
    if (cluster_ && !uses_mirror_) exchange_.emplace(actors, store, setup_->limits);
  }

  void on(begin_attempt order) override {
    self_.attempt = attempt_ = 0;
    job_record job = store_.job();
    job.id = std::move(order.job_id);
    ++job.attempt;
    store_.set_job(job);
    attempt_ = job.attempt;
    std::shared_ptr<const checkpoint> restored = store_.latest();
    if (order.resume_from && restored && order.resume_from->id == restored->id)
      restored = std::move(order.resume_from);
    if (restored) restored = with_needed_blocks(std::move(restored));
    if (exchange_) exchange_->begin_attempt(job.attempt, restored.get());
    WEIR_ASSERT(!uses_mirror_ || store_.packs() != nullptr);
    actors_.send(coordinator_address, attempt_begun{job, std::move(restored), store_.packs()});
  }

  void on(save_checkpoint order) override {
    self_.attempt = order.attempt;
    checkpoint_saved news{order.attempt, store_.save(*order.complete)};
    if (!order.to_map.empty()) news.mapped = store_.spill(order.to_map);
    news.packs = store_.packs();
    actors_.send(coordinator_address, std::move(news));
    if (exchange_) exchange_->note_saved(*order.complete);
  }

  void on(mark_published order) override {
    self_.attempt = order.attempt;
    job_record job = store_.job();
    job.published = order.id;
    store_.set_job(job);
    actors_.send(coordinator_address, marked_published{order.attempt});
  }

  void on(spill_blocks order) override {
    self_.attempt = order.from.attempt;
    actors_.send(order.from, blocks_spilled{store_.spill(order.blocks)});
  }

  void on(snapshot_taken offer) override {
    self_.attempt = offer.from.attempt;
    if (exchange_) return exchange_->on(std::move(offer));
    // The packs of an earlier attempt may have been swept away already.
    if (offer.from.attempt != attempt_) return;
    store_.adopt(std::exchange(offer.packs, {}));
    actors_.send(coordinator_address, std::move(offer));
  }

  void on(blocks_wanted request) override {
    self_.attempt = request.attempt;
    if (exchange_) exchange_->on(request);
  }

  void on(block_sent arrived) override {
    self_.attempt = arrived.attempt;
    if (exchange_) exchange_->on(std::move(arrived));
  }

  bool fail(const error& cause) override {
    actors_.send(coordinator_address, actor_failed{self_, cause.code(), cause.what()});
    return true;
  }

private:
  /// Fetches those that only the mirror has, and that this process may read.
  std::shared_ptr<const checkpoint> with_needed_blocks(std::shared_ptr<const checkpoint> state) {
    std::set<block_id> needed;
    if (uses_mirror_) needed = blocks_for_coordinator(*setup_, cluster_.value().labels, *state);
    std::vector<block> lacking;
    for_each_block(*state, [&](const block& named) {
      if (!has_bytes(named) && (!uses_mirror_ || needed.contains(named.id)))
        lacking.push_back(named);
    });
    if (lacking.empty()) return state;
    std::map<block_id, block> fetched;
    for (const block& twin : store_.spill(lacking)) fetched.emplace(twin.id, twin);
    auto filled = std::make_shared<checkpoint>(*state);
    for_each_block(*filled, [&](block& named) {
      if (const auto twin = fetched.find(named.id); twin != fetched.end()) named = twin->second;
    });
    return filled;
  }

  dispatcher& actors_;
  checkpoint_store& store_;
  std::shared_ptr<const job_setup> setup_;
  std::optional<cluster_needs> cluster_;
  bool uses_mirror_;
  std::optional<block_exchange> exchange_;

  /// The one that runs.
  std::uint32_t attempt_ = 0;

  /// Its attempt is that of the request in hand.
  address self_ = store_address();
};

} // namespace

std::unique_ptr<store_mailbox> make_store_actor(dispatcher& actors, checkpoint_store& store,
                                                std::shared_ptr<const job_setup> setup,
                                                const coordinator_options& options) {
  return std::make_unique<store_actor>(actors, store, std::move(setup), options);
}

} // namespace weir
