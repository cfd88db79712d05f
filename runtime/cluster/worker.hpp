#pragma once

#include <weir/runtime/cluster/cluster_options.hpp>

namespace weir {

class graph;
struct tuning;
struct worker_job;

/// Runs a share of a coordinator's job, on threads of its own. It keeps trying to join, and joins
/// again whenever it has lost its place. Any thread may call.
class worker {
public:
  /// `job` must be the graph that the coordinator runs. Throws `invalid_job` for wrong options.
  worker(const graph& job, worker_options options);

  /// For weir's own commands. `build` gets the coordinator's bundle each time that the worker
  /// joins.
  worker(std::function<worker_job(const std::string&)> build, worker_options options,
         const tuning& limits);

  /// Ends the worker at once if it still runs, as a crash would.
  ~worker();

  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;

  /// Waits until the job has no more use for it. Throws if it was refused, found no coordinator for
  /// a minute, or the job has failed.
  void wait();

  /// Whether it ended within `patience`.
  bool wait_for(duration patience);

  /// Has it hand its share to the others at a checkpoint, and end. Does not wait.
  void leave();

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace weir
