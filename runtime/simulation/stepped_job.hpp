#pragma once

#include <weir/actors/control/coordinator.hpp>
#include <weir/runtime/simulation/recorder.hpp>
#include <weir/runtime/simulation/world.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

namespace weir::simulation {

/// A simulated job without faults that moves only when it is told to. Every sink is replaced by a
/// recorder. Each call throws the job's error if it has failed.
class stepped_job final : job_observer {
public:
  explicit stepped_job(plan job);

  /// Runs until the sources have nothing more, and what that led to is published.
  void run_until_idle();

  /// Lets virtual time pass.
  void wait(duration length);

  /// Kills the job, and starts it again from its last checkpoint.
  void restart(std::size_t parallelism);

  /// Runs until the job has ended.
  void finish();

  [[nodiscard]] const plan& job() const { return job_; }
  [[nodiscard]] const job_status& status() const { return status_; }

  /// By the name of the sink.
  [[nodiscard]] const std::map<std::string, std::shared_ptr<recording>>& sinks() const {
    return sinks_;
  }

private:
  void run_while(const std::function<bool()>& unfinished, duration patience);

  /// Runs until no actor has mail.
  void come_to_rest();

  void on_status(const job_status& status) override { status_ = status; }
  void on_published(checkpoint_id id, std::uint64_t ticket) override;
  void on_end(const job_status& status, const std::optional<error>& failure) override;

  plan job_;
  std::map<std::string, std::shared_ptr<recording>> sinks_;
  memory_store store_;
  fault_injector no_faults_{std::vector<fault>{}};

  process* process_ = nullptr;
  job_status status_;
  std::optional<error> failure_;
  bool ended_ = false;
  std::uint64_t last_ticket_ = 0;
  std::uint64_t served_ticket_ = 0;

  /// Last, so that the actors end before what they use is destroyed.
  world world_;
};

} // namespace weir::simulation
