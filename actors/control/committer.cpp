#include <weir/actors/control/services.hpp>

#include <weir/actors/messaging/backoff.hpp>
#include <weir/actors/plan/rejected_rows.hpp>

#include <algorithm>

namespace weir {
namespace {

class committer final : public committer_mailbox {
public:
  committer(dispatcher& actors, std::shared_ptr<const job_setup> setup, std::size_t stage)
      : actors_{actors}, setup_{std::move(setup)}, self_{committer_address(stage)} {}

  void on(commit_sink order) override {
    if (std::exchange(attempt_, order.attempt) != order.attempt) logic_.reset();
    if (order.recovering && order.transaction.id == committed_) order.transaction.published = true;
    order_ = std::move(order);
    failures_ = 0;
    try_commit();
  }

  void on(wake timer) override {
    if (order_ && timer.token == retry_token_) try_commit();
  }

  bool fail(const error& cause) override {
    order_.reset();
    address from = self_;
    from.attempt = attempt_;
    actors_.send(coordinator_address, actor_failed{from, cause.code(), cause.what()});
    return true;
  }

private:
  void try_commit() {
    ++retry_token_;
    const sink_transaction& transaction = order_->transaction;
    try {
      if (setup_->leads && !setup_->leads())
        throw error{errc::unavailable, "the lease on the mirror has run out"};
      if (!logic_) open_logic();
      if (order_->recovering) {
        logic_->recover(transaction);
      } else {
        logic_->commit(transaction);
      }
    } catch (const rows_rejected& refusal) {
      return report(refusal);
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable) throw;
      actors_.send(coordinator_address, commit_delayed{attempt_, self_.index, cause.what()});
      actors_.wake_after(backoff(++failures_), self_, wake{retry_token_});
      return;
    }
    committed_ = transaction.id;
    const std::uint64_t written = order_->recovering
                                      ? transaction.first_row + transaction.rows
                                      : connector().rows_published(transaction, true);
    actors_.send(coordinator_address, sink_committed{attempt_, self_.index, written});
    order_.reset();
  }

  void report(const rows_rejected& refusal) {
    const sink_transaction transaction = std::exchange(order_, std::nullopt).value().transaction;
    const rejection_writer words{setup_->job, self_.index};
    if (words.skips() && !connector().has_writers()) {
      return actors_.send(coordinator_address,
                          commit_delayed{attempt_, self_.index, refusal.what(), refusal.rows()});
    }
    const rejection& first = *std::ranges::min_element(refusal.rows(), {}, &rejection::place);
    std::uint64_t before = 0;
    transaction.for_each_batch([&](std::span<const record> rows) {
      if (first.place < before + rows.size())
        throw words.failure(rows[first.place - before], first.reason, true);
      before += rows.size();
    });
    throw error{refusal};
  }

  void open_logic() {
    connector_context context = setup_->context_of(self_.index, order_->job_id, attempt_);
    context.now = [actors = &actors_] { return actors->wall_clock(); };
    context.uptime = [actors = &actors_] { return actors->uptime(); };
    logic_ = connector().open_committer(context);
  }

  [[nodiscard]] const sink_connector& connector() const {
    return *std::get<sink_spec>(setup_->job.stages()[self_.index].spec).connector;
  }

  dispatcher& actors_;
  std::shared_ptr<const job_setup> setup_;
  recipient<wake> self_;
  std::uint32_t attempt_ = 0;
  std::unique_ptr<sink_committer> logic_;
  std::optional<commit_sink> order_;

  /// The last transaction that this run has seen through.
  checkpoint_id committed_ = 0;
  std::size_t failures_ = 0;
  std::uint64_t retry_token_ = 0;
};

} // namespace

std::unique_ptr<committer_mailbox>
make_committer(dispatcher& actors, std::shared_ptr<const job_setup> setup, std::size_t stage) {
  return std::make_unique<committer>(actors, std::move(setup), stage);
}

} // namespace weir
