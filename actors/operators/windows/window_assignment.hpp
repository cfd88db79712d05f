#pragma once

#include <weir/actors/operators/windows/window_kinds.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

struct assignment_request {
  stream_id from;
  std::variant<fixed_windows, session_windows> windows;

  /// Sessions are those of each key.
  key_columns key = {};

  data_type bounds = column_type::timestamptz;
};

/// Emits each row once for every window that it is in, followed by `window_start` and `window_end`,
/// and at the last instant of that window.
stream_id add_window_assignment(plan& job, const std::string& name,
                                const assignment_request& request);

} // namespace weir
