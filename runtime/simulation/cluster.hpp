#pragma once

#include <weir/actors/cluster/link_messages.hpp>
#include <weir/actors/control/coordinator.hpp>
#include <weir/runtime/simulation/network.hpp>

namespace weir::simulation {

/// The workers of a run, their network, and a supervisor that starts each again when it has ended.
class cluster {
public:
  /// `home` must be destroyed first. `set_up` makes the setup of a process on a machine.
  cluster(world& home, std::uint64_t seed, const tuning& limits, std::size_t coordinators,
          std::optional<std::size_t> workers,
          std::function<std::shared_ptr<job_setup>(network::machine)> set_up);
  ~cluster();
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;

  [[nodiscard]] cluster_needs needs() const { return {.workers = wanted_}; }

  /// Gives a coordinator's process its link actor, which is yet to get `start`.
  void admit_workers(process& coordinator, network::machine at,
                     const std::shared_ptr<const job_setup>& setup, leadership self);

  /// A worker's process has died.
  void after_crash(const process& victim, fault_kind kind);

  /// One of the `cluster_fault_kinds` strikes any process.
  void strike(process& victim, network::machine at, const fault& which);

  /// 0 unless it is a worker's.
  [[nodiscard]] network::machine machine_of(const process& running) const;

private:
  class worker;

  void add_worker(bool spare);
  void start_later(worker& which, bool disk_lost);

  world& world_;
  random_source random_;
  tuning limits_;
  std::vector<std::string> coordinators_;
  std::function<std::shared_ptr<job_setup>(network::machine)> set_up_;
  network network_;
  std::size_t wanted_;

  /// On the machines after those of the coordinators.
  std::vector<std::unique_ptr<worker>> workers_;
};

} // namespace weir::simulation
