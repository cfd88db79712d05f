#include <weir/actors/control/services.hpp>

#include <weir/actors/control/block_exchange.hpp>

namespace weir {
namespace {

class store_actor final : public store_mailbox {
public:
  store_actor(dispatcher& actors, checkpoint_store& store, std::unique_ptr<block_exchange> exchange)
      : actors_{actors}, store_{store}, exchange_{std::move(exchange)} {}

  void on(begin_attempt order) override {
    self_.attempt = 0;
    job_record job = store_.job();
    job.id = std::move(order.job_id);
    ++job.attempt;
    store_.set_job(job);
    std::shared_ptr<const checkpoint> latest = store_.latest();
    if (exchange_) exchange_->begin_attempt(job.attempt, latest.get());
    actors_.send(coordinator_address, attempt_begun{job, std::move(latest)});
  }

  void on(save_checkpoint order) override {
    self_.attempt = order.attempt;
    checkpoint_saved news{order.attempt, store_.save(*order.complete)};
    if (!order.to_map.empty()) news.mapped = store_.spill(order.to_map);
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
    exchange_->on(std::move(offer));
  }

  void on(blocks_wanted request) override {
    self_.attempt = request.attempt;
    exchange_->on(request);
  }

  void on(block_sent arrived) override {
    self_.attempt = arrived.attempt;
    exchange_->on(std::move(arrived));
  }

  bool fail(const error& cause) override {
    actors_.send(coordinator_address, actor_failed{self_, cause.code(), cause.what()});
    return true;
  }

private:
  dispatcher& actors_;
  checkpoint_store& store_;
  std::unique_ptr<block_exchange> exchange_;

  /// Its attempt is that of the request in hand.
  address self_ = store_address();
};

} // namespace

std::unique_ptr<store_mailbox> make_store_actor(dispatcher& actors, checkpoint_store& store,
                                                std::unique_ptr<block_exchange> exchange) {
  return std::make_unique<store_actor>(actors, store, std::move(exchange));
}

} // namespace weir
