#pragma once

#include <weir/actors/cluster/block_cache.hpp>
#include <weir/actors/cluster/link_messages.hpp>
#include <weir/actors/cluster/transport.hpp>

namespace weir {

/// The process around a worker's actors. It is called on the link actor's thread.
class worker_host {
public:
  virtual ~worker_host() = default;

  /// Builds the coordinator's job. What it throws refuses the job, and ends the worker.
  virtual std::shared_ptr<const job_setup> set_up(const job_offer& job) = 0;

  /// Has `network` listen, and returns the address to give other workers. Called once, when a link
  /// from `local_host` has reached the coordinator.
  virtual std::string listen(transport& network, const std::string& local_host) = 0;

  virtual void inform(const std::string& news) = 0;

  /// The last call.
  virtual void on_end(const std::optional<error>& failure) = 0;
};

struct worker_terms {
  /// The HOST:PORT of each coordinator that may lead the job.
  std::vector<std::string> coordinators;

  /// But for its address and its slots.
  worker_profile profile;

  tuning limits;
};

/// Spawns a worker's link actor, which joins the leader, joins again whenever it has lost its place
/// or another has taken over, and keeps links to other workers. `stop_wanted` to `link_address` has
/// the worker leave. `cache` and `host` must outlive `actors`.
void start_worker(dispatcher& actors, std::unique_ptr<transport> network, block_cache& cache,
                  worker_terms terms, worker_host& host);

} // namespace weir
