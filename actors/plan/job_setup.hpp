#pragma once

#include <weir/actors/plan/plan.hpp>

#include <functional>
#include <memory>
#include <string>

namespace weir {

class checkpoint_mirror;

/// What every actor of one node knows for the whole run.
struct job_setup {
  plan job;
  tuning limits;

  /// Bytes of state that this node keeps in RAM, shared evenly among its stateful tasks.
  std::size_t memory = std::size_t{1} << 30;

  /// Endless sources stop where their input ends for now.
  bool once = false;

  file_system* files = nullptr;

  /// Any thread may call these.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  std::function<void(const std::string&)> inform = [](const std::string&) {};

  /// The run began by discarding the job's state.
  bool fresh = false;

  /// May be null.
  std::shared_ptr<const checkpoint_mirror> mirror = {};

  /// False while this process cannot be sure that it holds the mirror's lease. May be unset.
  std::function<bool()> leads = {};

  /// In a cluster: workers write and fetch their own blocks, and none passes the coordinator.
  [[nodiscard]] bool workers_use_mirror() const;

  /// The context of a source or sink, but for its clock, its instance and `wake`.
  [[nodiscard]] connector_context context_of(std::size_t stage, const std::string& job_id,
                                             std::uint32_t attempt) const;
};

/// What `from` holds for a stage, or null. A sink and a stream may share a name.
const stage_state* stored_state_of(const checkpoint* from, const stage& which);

} // namespace weir
