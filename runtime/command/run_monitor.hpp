#pragma once

#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/monitor/job_watch.hpp>

#include <memory>

namespace weir {

class status_server;

/// The flags `--http` and `--http-linger`, in a build that has them.
std::vector<parameter> monitor_flags();

/// The watch of one `weir run`, and its server if one was asked for. It is there before the job is
/// loaded and after it has ended, since those are the times that most need explaining.
class run_monitor {
public:
  /// Throws if the address cannot be served.
  explicit run_monitor(invocation& call);

  job_watch& watch() { return *watch_; }

  /// Tells the watch what the job is, and has it hear of outages that hold up the start.
  void attach(job_definition& job);

  /// Shows how the job has ended, and goes on serving until open dashboards have seen that, or for
  /// as long as `--http-linger` says. A signal cuts the latter short.
  void show_end(const job_status& outcome);

private:
  /// Shared with the job's log.
  std::shared_ptr<job_watch> watch_ = std::make_shared<job_watch>();
  std::shared_ptr<status_server> server_;
  duration linger_{0};
};

} // namespace weir
