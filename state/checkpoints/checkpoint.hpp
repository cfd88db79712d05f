#pragma once

#include <weir/serialization/base/time.hpp>
#include <weir/serialization/rows/schema.hpp>
#include <weir/serialization/wire/format_version.hpp>
#include <weir/state/blocks/block.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Rises from 1 over the life of a job. Numbers may be skipped.
using checkpoint_id = std::uint64_t;

/// One named piece of a snapshot.
struct state_part {
  std::string name;

  /// Stored anew in every checkpoint, so keep it small. By convention a row.
  std::string data;

  /// Stored once, however many checkpoints name them.
  std::vector<block> blocks;
};

/// The state of one instance of an operator. It names all its blocks, and so stands alone.
struct snapshot {
  std::vector<state_part> parts;

  /// The first part with that name, if any.
  [[nodiscard]] const state_part* find(std::string_view name) const;
};

/// What an operator's state depends on. A job that differs here cannot resume from it.
using settings = std::map<std::string, std::string>;

struct stage_state {
  std::string name;
  std::string type;
  bool stateful = false;
  weir::settings settings;

  /// The layout of the rows that the snapshots hold, by input.
  std::vector<schema> inputs;

  /// One for each instance, in order.
  std::vector<snapshot> snapshots;
};

/// A consistent cut through a whole job.
struct checkpoint {
  checkpoint_id id = 0;
  timestamp taken_at;

  /// Every source had ended.
  bool finished = false;

  std::vector<stage_state> stages;

  /// Stores, mirrors and backups keep an older format as it is. Only a migration reads its layouts.
  std::uint32_t format = format_version;

  [[nodiscard]] const stage_state* find(std::string_view name) const;
};

} // namespace weir
