#pragma once

#include <weir/actors/status/job_status.hpp>
#include <weir/runtime/frontends/cpp/graph.hpp>

namespace weir {

/// A graph that runs on threads of its own, inside an application. It installs no signal handler
/// and shares nothing with other jobs. Any thread may call; the job's own callbacks may call only
/// `stop` and `status`.
class running_job {
public:
  /// Starts the job, or resumes it from its state folder, by default `NAME.state`. Throws, and
  /// alters nothing, if the graph is wrong or does not fit the state.
  explicit running_job(const graph& job, run_options options = {});

  /// Ends the job without a last checkpoint if it still runs, as a crash would.
  ~running_job();

  running_job(const running_job&) = delete;
  running_job& operator=(const running_job&) = delete;

  /// Waits until the job has ended and let go of its state folder. Throws its error if it failed.
  job_status wait();

  /// Whether that happened within `patience`.
  bool wait_for(duration patience);

  /// Takes a checkpoint of what the sources have read, waits until the sinks have published it, and
  /// returns its id. Throws `unavailable` if the job has ended.
  std::uint64_t checkpoint();

  /// Has the job take a last checkpoint and end, so that a later run resumes. Does not wait.
  void stop();

  /// The latest figures; after the end, the final ones.
  [[nodiscard]] job_status status() const;

private:
  class state;
  std::unique_ptr<state> state_;
};

} // namespace weir
