#pragma once

#include <weir/actors/control/coordinator.hpp>
#include <weir/runtime/execution/run_options.hpp>

namespace weir {

/// What an execution needs to coordinate workers. It is an interface so that a program without a
/// cluster links no networking.
class cluster_role {
public:
  virtual ~cluster_role() = default;

  [[nodiscard]] virtual cluster_needs needs() const = 0;

  /// A dispatcher whose link actor listens for workers, and admits them once it gets `start`.
  /// Workers leave a coordinator for one of the same job with a higher `term`.
  [[nodiscard]] virtual std::unique_ptr<dispatcher>
  open(const std::shared_ptr<const job_setup>& setup, const std::string& job_id, std::uint32_t term,
       const run_options& options) const = 0;

  /// For a job that has already finished: tells that to workers who still try to rejoin it.
  virtual void send_workers_home(const std::shared_ptr<const job_setup>& setup) const = 0;
};

/// What the actors of one process know. `options.state_dir` plays no part.
std::shared_ptr<job_setup> make_setup(plan job, const run_options& options, const tuning& limits);

} // namespace weir
