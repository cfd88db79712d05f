#pragma once

#include <weir/runtime/simulation/world.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

namespace weir::simulation {

/// An object store that all machines share. There is a moment before and after each call, so a call
/// can be slow, fail, or take effect without an answer. One that has failed may take effect later.
class bucket {
public:
  /// Late calls arrive within `longest_delay`.
  bucket(world& home, std::uint64_t seed, duration longest_delay);

  /// As a process on that machine reaches it. The bucket must outlive the result.
  std::shared_ptr<const checkpoint_mirror> mirror_from(std::size_t machine);

  void cut_off(std::size_t machine, duration length);

private:
  class connection;

  world& world_;
  random_source random_;
  duration longest_delay_;
  bool reaches_workers_;
  std::map<std::string, std::string> objects_;
  std::map<std::size_t, duration> cut_until_;
};

} // namespace weir::simulation
