#pragma once

#include <weir/actors/plan/job_setup.hpp>
#include <weir/runtime/execution/lease_holder.hpp>
#include <weir/serialization/base/error.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace weir {

/// Ends a run whose mirror another run has taken over.
class deposed : public error {
public:
  deposed()
      : error{errc::incompatible_state,
              "another run has taken over the job's mirror; this one stops"} {}
};

/// Keeps a run's lease on a thread of its own, which a slow disk or a long restore cannot hold up.
class lease_keeper {
public:
  /// `on_deposed` is called at most once, on that thread.
  lease_keeper(std::unique_ptr<mirror_lease> lease, const job_setup& setup,
               std::function<void()> on_deposed);

  /// Releases the lease, so whatever publishes must have ended.
  ~lease_keeper();

  lease_keeper(const lease_keeper&) = delete;
  lease_keeper& operator=(const lease_keeper&) = delete;

  [[nodiscard]] std::shared_ptr<const checkpoint_mirror> mirror() const { return role_.mirror(); }

  /// Waits until this run has taken over, and calls `follow` now and then meanwhile. Returns false
  /// if it is interrupted first.
  bool stand_by(const std::function<void()>& follow, const std::function<bool()>& interrupted);

  /// Renews the lease at once, if it can. Returns whether another run has taken over.
  bool finds_deposed();

  void note_workers(const std::vector<worker_status>& workers);
  [[nodiscard]] bool leads() const;

private:
  /// Requires the mutex. A lease that cannot be renewed runs out, which is safe.
  void try_to_renew();
  void note_trouble(const error& cause);

  lease_holder role_;
  std::function<void(const std::string&)> warn_;
  std::atomic<bool> in_trouble_ = false;

  /// Held while the lease is in use.
  std::mutex mutex_;
  std::condition_variable_any never_;
  std::jthread thread_;
};

} // namespace weir
