#pragma once

#include <weir/runtime/execution/lease_holder.hpp>
#include <weir/runtime/simulation/bucket.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>

namespace weir::simulation {

/// The machines that coordinate a run. Each runs the job as a standby, and is started again
/// whenever it has ended.
class standbys {
public:
  /// On machines 0 and up.
  static constexpr std::size_t machines = 3;

  /// What a process has once it has taken over.
  struct leader {
    process& runs_in;
    std::size_t machine;
    checkpoint_store& store;
    const lease_holder& role;
  };

  /// `lead` starts the job. If it throws, that process ends. `home` must be destroyed first.
  standbys(world& home, std::uint64_t seed, const tuning& limits, bool has_workers,
           std::function<void(const leader&)> lead);
  ~standbys();
  standbys(const standbys&) = delete;
  standbys& operator=(const standbys&) = delete;

  bucket& objects() { return bucket_; }

  /// Nothing for a worker's process.
  [[nodiscard]] std::optional<std::size_t> machine_of(const process& running) const;

  [[nodiscard]] bool is_waiting(const process& running) const;

  void note_workers(const process& running, const std::vector<worker_status>& workers);

  /// Ends a process cleanly. Returns whether another had taken over from it.
  bool end(process& running);

  void after_crash(const process& victim, fault_kind kind);

  /// One of the `cluster_fault_kinds` strikes any process, on the machine `at`. Returns whether it
  /// strikes the links between processes too.
  bool strike(process& victim, std::size_t at, const fault& which);

  /// Fails the run unless an empty machine could restore a whole checkpoint.
  void audit();

private:
  class machine;

  world& world_;
  random_source random_;
  tuning limits_;
  bool has_workers_;
  std::function<void(const leader&)> lead_;
  bucket bucket_;
  mirror_part kept_;
  std::vector<std::unique_ptr<machine>> machines_;
};

/// Whether a fault could have ended a process this way.
bool is_injectable(errc code);

} // namespace weir::simulation
