#include <weir/actors/control/services.hpp>

#include <weir/actors/messaging/backoff.hpp>
#include <weir/actors/plan/rejected_rows.hpp>
#include <weir/actors/tasks/sink_state.hpp>

#include <algorithm>
#include <map>

namespace weir {
namespace {

class committer final : public committer_mailbox {
public:
  committer(dispatcher& actors, std::shared_ptr<const job_setup> setup, recipient<wake> at)
      : actors_{actors}, setup_{std::move(setup)}, self_{at} {}

  void on(commit_sink order) override {
    if (std::exchange(attempt_, order.attempt) != order.attempt) logic_.reset();
    const plan& job = setup_->job;
    const schema& columns = job.stream(job.stages()[self_.index].inputs[0].from).columns;
    sink_transaction wanted =
        sink_state::read(std::move(order.transaction), columns).first(columns);
    wanted.published = order.published || (order.recovering && wanted.id == committed_);
    order_ = {std::move(order.job_id), order.recovering, std::move(wanted)};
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
  struct commit_order {
    std::string job_id;
    bool recovering = false;
    sink_transaction transaction;
  };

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
    if (words.skips() && !connector().has_writers())
      return actors_.send(coordinator_address, set_aside(transaction, refusal.rows(), words));
    const rejection& first = *std::ranges::min_element(refusal.rows(), {}, &rejection::place);
    std::uint64_t before = 0;
    transaction.for_each_batch([&](std::span<const record> rows) {
      if (first.place < before + rows.size())
        throw words.failure(rows[first.place - before], first.reason, true);
      before += rows.size();
    });
    throw error{refusal};
  }

  /// Only here are the rows at hand, so the ledger gets their numbers and their words.
  [[nodiscard]] commit_delayed set_aside(const sink_transaction& transaction,
                                         const std::vector<rejection>& rejected,
                                         const rejection_writer& words) const {
    std::map<std::uint64_t, std::string> reasons;
    for (const rejection& each : rejected) reasons.emplace(each.place, each.reason);
    const bool are_read = rejected_source_of(setup_->job, self_.index).has_value();

    commit_delayed news{attempt_, self_.index};
    batch_builder bad_rows;
    std::uint64_t place = 0;
    std::uint64_t next = transaction.first_row;
    transaction.for_each_batch([&](std::span<const record> rows) {
      for (const record& row : rows) {
        while (std::ranges::binary_search(transaction.skipped, next)) ++next;
        const std::uint64_t number = next++;
        const auto reason = reasons.find(place++);
        if (reason == reasons.end()) continue;
        if (news.rejected.empty()) news.reason = words.warning(row, reason->second);
        if (are_read) words.add(row, reason->second, bad_rows);
        news.rejected.push_back(number);
      }
    });
    WEIR_ASSERT(news.rejected.size() == reasons.size());
    if (are_read) news.bad_rows = std::make_shared<const batch>(bad_rows.take());
    return news;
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
  std::optional<commit_order> order_;

  /// The last transaction that this run has seen through.
  checkpoint_id committed_ = 0;
  std::size_t failures_ = 0;
  std::uint64_t retry_token_ = 0;
};

} // namespace

std::unique_ptr<committer_mailbox> make_committer(dispatcher& actors,
                                                  std::shared_ptr<const job_setup> setup,
                                                  typed_address<committer_mailbox> at) {
  return std::make_unique<committer>(actors, std::move(setup), at);
}

} // namespace weir
