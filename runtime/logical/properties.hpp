#pragma once

#include <weir/actors/operators/windows/window_kinds.hpp>
#include <weir/actors/plan/changes.hpp>
#include <weir/serialization/rows/key.hpp>
#include <weir/serialization/rows/schema.hpp>

namespace weir::logical {

/// How a column follows its rows' event time, and so the watermark. Unless it is null,
/// `event time + least <= column <= event time + most`.
struct time_relation {
  duration least{0};
  duration most{0};
  /// If set, rows have equal values just if their event times are in the same one of these windows.
  std::optional<fixed_windows> grid = {};
  /// It names a window, so grouping by it waits for that window to close.
  bool is_window = false;

  [[nodiscard]] bool is_exact() const { return least == most; }
};

using weir::change_mode;

/// What is known of one output of a node. Lowering picks operators by it, and refusals are worded
/// from it.
struct properties {
  schema columns;
  change_mode changes = change_mode::appends;
  /// No two rows that stand at a barrier are equal, nulls included, in all columns of one of these.
  /// The first is the primary key of upserts. An empty key means at most one row.
  std::vector<key_columns> keys = {};
  /// By column.
  std::vector<bool> nullable = {};
  std::vector<std::optional<time_relation>> times = {};
  /// All its sources are finite and have no event time, so it is complete before any event.
  bool is_static = false;

  // `make` passes these two on from the inputs.
  /// It has rows without an event time.
  bool is_timeless = false;
  /// Its rows may be behind the watermark, as late and bad ones are, so it cannot feed state.
  bool ignores_watermarks = false;

  [[nodiscard]] bool appends() const { return changes == change_mode::appends; }
};

} // namespace weir::logical
