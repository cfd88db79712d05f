#pragma once

#include <weir/actors/messaging/dispatcher.hpp>
#include <weir/actors/plan/job_setup.hpp>

namespace weir {

/// Hears from the coordinator, on its thread.
class job_observer {
public:
  virtual ~job_observer() = default;

  virtual void on_status(const job_status& status) = 0;

  /// A checkpoint is published that began after the request with this ticket, and all before it.
  virtual void on_published(checkpoint_id id, std::uint64_t ticket) = 0;

  /// The last call. Every task has stopped.
  virtual void on_end(const job_status& status, const std::optional<error>& failure) = 0;
};

struct cluster_needs {
  /// The job starts once so many have joined.
  std::size_t workers = 1;

  /// Those of the coordinator's own node.
  std::vector<std::string> labels;
};

struct coordinator_options {
  /// Stored with the first attempt.
  std::string job_id;

  /// In a cluster, 0 means one instance for each core of the workers.
  std::size_t parallelism = 1;

  duration checkpoint_every = std::chrono::seconds{1};
  duration checkpoint_timeout = std::chrono::minutes{10};
  bool unaligned = false;

  /// The job ends when this many attempts in a row have failed without running well in between.
  std::size_t most_failures = 5;

  /// The stored checkpoint less the state that this run drops. It stands in for the stored one
  /// until a newer one is saved.
  std::shared_ptr<const checkpoint> resume_from;

  /// Has workers run the tasks. The link actor must be there, and get `start` after `start_job`.
  std::optional<cluster_needs> cluster;

  /// It is a standby, and the job has run before. Workers may have been lost with the leader.
  bool takes_over = false;

  /// Workers write and fetch their own blocks.
  [[nodiscard]] bool uses_mirror(const job_setup& setup) const {
    return cluster && setup.workers_use_mirror();
  }
};

/// Spawns the coordinator, with the store's actor, the committers and the node of its own process,
/// and starts the job. `store` and `observer` must outlive `actors`.
void start_job(dispatcher& actors, const std::shared_ptr<const job_setup>& setup,
               checkpoint_store& store, coordinator_options options, job_observer& observer);

} // namespace weir
