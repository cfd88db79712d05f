#include <weir/runtime/execution/side_job.hpp>

#include <weir/actors/control/coordinator.hpp>
#include <weir/actors/messaging/caf_dispatcher.hpp>
#include <weir/runtime/execution/machine.hpp>

#include <future>

namespace weir {
namespace {

class borrowed_store final : public checkpoint_store {
public:
  borrowed_store(checkpoint_store& lender, checkpoint start)
      : lender_{lender}, start_{std::make_shared<const checkpoint>(std::move(start))} {}

  job_record job() override { return lender_.job(); }

  void set_job(const job_record& record) override {
    job_record own = lender_.job();
    if (std::exchange(own.attempt, record.attempt) != record.attempt) lender_.set_job(own);
  }

  std::shared_ptr<const checkpoint> latest() override { return start_; }

  std::size_t save(const checkpoint& next) override {
    reached = next;
    return 0;
  }

  std::vector<block> spill(std::span<const block> blocks) override { return lender_.spill(blocks); }
  void clear() override { reached = {}; }

  checkpoint reached;

private:
  checkpoint_store& lender_;
  std::shared_ptr<const checkpoint> start_;
};

struct end_observer final : job_observer {
  void on_status(const job_status& /*status*/) override {}
  void on_published(checkpoint_id /*id*/, std::uint64_t /*ticket*/) override {}
  void on_end(const job_status& /*status*/, const std::optional<error>& failure) override {
    outcome.set_value(failure);
  }

  std::promise<std::optional<error>> outcome;
};

} // namespace

checkpoint run_side_job(const std::shared_ptr<const job_setup>& setup, checkpoint_store& store,
                        checkpoint start, const run_options& options) {
  constexpr duration never = std::chrono::years{10};
  const std::string job_id = store.job().id;
  borrowed_store borrowed{store, std::move(start)};
  end_observer observer;
  std::future<std::optional<error>> outcome = observer.outcome.get_future();
  {
    const std::unique_ptr<dispatcher> actors = make_dispatcher(usable_cores());
    start_job(*actors, setup, borrowed,
              {.job_id = job_id,
               .parallelism = options.parallelism,
               .checkpoint_every = never,
               .checkpoint_timeout = options.checkpoint_timeout},
              observer);
    while (outcome.wait_for(std::chrono::milliseconds{100}) != std::future_status::ready) {
      if (!options.interrupted || !options.interrupted()) continue;
      throw error{errc::unavailable, "interrupted before the job had caught up; its state and "
                                     "output are as they were"};
    }
  }
  if (const std::optional<error> failure = outcome.get()) throw error{*failure};
  return std::move(borrowed.reached);
}

} // namespace weir
