#pragma once

#include <weir/actors/control/coordinator.hpp>
#include <weir/runtime/simulation/network.hpp>

namespace weir::simulation {

/// The workers of a run, their network, and a supervisor that starts each again when it has ended.
class cluster {
public:
  /// `home` must be destroyed first. `set_up` makes the setup of one process.
  cluster(world& home, std::uint64_t seed, const tuning& limits,
          std::function<std::shared_ptr<job_setup>()> set_up);
  ~cluster();
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;

  [[nodiscard]] cluster_needs needs() const { return {.workers = wanted_}; }

  /// Gives a coordinator's process its link actor, which is yet to get `start`.
  void admit_workers(process& coordinator, const std::shared_ptr<const job_setup>& setup,
                     const std::string& job_id);

  /// A worker's process has died.
  void after_crash(const process& victim, fault_kind kind);

  /// One of the `cluster_fault_kinds` strikes any process.
  void strike(process& victim, const fault& which);

private:
  class worker;

  void add_worker(bool spare);
  void start_later(worker& which, bool disk_lost);
  [[nodiscard]] network::machine machine_of(const process& running) const;

  world& world_;
  random_source random_;
  tuning limits_;
  std::function<std::shared_ptr<job_setup>()> set_up_;
  network network_;
  std::size_t wanted_;

  /// On machines 1 and up; the coordinator has machine 0.
  std::vector<std::unique_ptr<worker>> workers_;
};

} // namespace weir::simulation
