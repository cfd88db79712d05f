#pragma once

#include <weir/serialization/base/time.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace weir {

enum class checkpoint_mode : std::uint8_t { aligned, unaligned };

enum class log_level : std::uint8_t { info, warning };

class checkpoint_mirror;
class cluster_role;

struct run_options {
  /// Where checkpoints are kept. One folder admits one run at a time.
  std::filesystem::path state_dir = {};

  /// Instances of each operator; 0 for one per core.
  std::size_t parallelism = 0;

  /// Bytes of state kept in RAM; 0 for a share of what the machine or its cgroup has.
  std::size_t memory = 0;

  duration checkpoint_every = std::chrono::seconds{1};
  checkpoint_mode checkpoints = checkpoint_mode::aligned;

  /// A checkpoint that takes longer is given up, with a warning that names who is missing.
  duration checkpoint_timeout = std::chrono::minutes{10};

  /// Discards the job's state and its own earlier output first.
  bool fresh = false;

  /// Takes what endless sources hold now, commits, and stops with windows still open.
  bool once = false;

  /// Operators whose stored state is dropped.
  std::vector<std::string> reset_state = {};

  /// Views and operators that are computed again from the start, in place of their earlier output.
  std::vector<std::string> rebuild = {};

  /// Asked now and then while new operators catch up, before the job runs. True gives that up.
  std::function<bool()> interrupted = {};

  /// Sources whose watermark a wrong time has carried too far, and where it is to stand instead.
  std::map<std::string, timestamp> rewind_watermark = {};

  /// Gets what the job has to say, from any of its threads. Unset, that goes to standard error.
  std::function<void(log_level, const std::string&)> log = {};

  /// From `coordinate`, to have workers run the operators.
  std::shared_ptr<const cluster_role> cluster = {};

  /// From `folder_mirror` or `kafka_mirror`: a second home for checkpoints, from which a lost state
  /// folder is restored.
  std::shared_ptr<const checkpoint_mirror> mirror = {};

  /// Waits, until `interrupted`, for the run that has the mirror to end or fall silent.
  bool standby = false;
};

} // namespace weir
