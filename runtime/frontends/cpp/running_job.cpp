#include <weir/runtime/frontends/cpp/running_job.hpp>

#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>

#include <future>
#include <shared_mutex>

namespace weir {

/// A watcher destroys the execution as soon as it has ended. That frees the state folder and the
/// connectors, and so releases any thread that waits on an input, whether or not anyone calls
/// `wait`.
class running_job::state {
public:
  state(plan job, const run_options& options)
      : execution_{std::make_unique<execution>(std::move(job), options)},
        ended_{std::async(std::launch::async, [this] { watch(); })} {}

  state(const state&) = delete;
  state& operator=(const state&) = delete;

  ~state() {
    with_execution([](execution& job) { job.abandon(); });
    ended_.wait();
  }

  /// Returns false, and does not call, once the job has ended.
  bool with_execution(const std::function<void(execution&)>& call) {
    const std::shared_lock lock{mutex_};
    if (execution_) call(*execution_);
    return execution_ != nullptr;
  }

  [[nodiscard]] std::shared_future<void> ended() const { return ended_; }
  [[nodiscard]] const job_status& final_status() const { return final_status_; }

private:
  void watch() {
    std::exception_ptr failure;
    try {
      execution_->wait();
    } catch (...) {
      failure = std::current_exception();
    }
    final_status_ = execution_->status();

    // Destroying it waits for callbacks, which may be waiting for the lock.
    std::unique_lock lock{mutex_};
    std::unique_ptr<execution> over = std::move(execution_);
    lock.unlock();
    over.reset();
    if (failure) std::rethrow_exception(failure);
  }

  std::shared_mutex mutex_;
  std::unique_ptr<execution> execution_;
  job_status final_status_;
  std::shared_future<void> ended_;
};

running_job::running_job(const graph& job, run_options options)
    : state_{std::make_unique<state>(plan_of(job), with_state_dir(std::move(options), job))} {}

running_job::~running_job() = default;

job_status running_job::wait() {
  state_->ended().get();
  return state_->final_status();
}

bool running_job::wait_for(duration patience) {
  // A longer time would overflow the clock, and not wait at all.
  patience = std::min<duration>(patience, std::chrono::years{100});
  return state_->ended().wait_for(patience) == std::future_status::ready;
}

std::uint64_t running_job::checkpoint() {
  std::uint64_t id = 0;
  if (!state_->with_execution([&](execution& job) { id = job.checkpoint_now(); })) {
    throw error{errc::unavailable, "cannot take a checkpoint of a job that has ended"};
  }
  return id;
}

void running_job::stop() {
  state_->with_execution([](execution& job) { job.stop(); });
}

job_status running_job::status() const {
  job_status latest;
  const bool runs = state_->with_execution([&](execution& job) { latest = job.status(); });
  return runs ? latest : state_->final_status();
}

} // namespace weir
