#pragma once

#include <weir/actors/operators/windows/aggregation.hpp>
#include <weir/actors/operators/windows/trigger.hpp>
#include <weir/actors/operators/windows/window_kinds.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

struct aggregation_spec {
  /// Those of its result.
  schema columns;

  /// Stored accumulators are refused if this changes.
  std::string description;

  aggregation_factory make;
};

struct window_request {
  stream_id from;
  std::vector<std::string> by;
  window_kind windows;
  aggregation_spec aggregate;
  std::optional<trigger> fires;

  /// For C++ records: the result's key columns. Bounds are then times rather than text.
  std::optional<schema> typed_key;

  alignment align;

  /// In place of `by`.
  std::optional<key_columns> key = {};

  /// The type of the bounds, if there is no `typed_key`. With none they are written like the
  /// input's times.
  data_type bounds = {};

  /// A result that cannot be computed goes to a second output. If not, it ends the job.
  bool reports_errors = false;
};

/// Emits the key, `window_start`, `window_end` and the aggregate for each window that has rows.
/// With a trigger, `op` comes first and `timing` after the bounds.
stream_id add_window(plan& job, const std::string& name, const window_request& request);

} // namespace weir
