#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/operators/aggregates/call_family.hpp>
#include <weir/actors/operators/idle_timer.hpp>

namespace weir {

/// What every operator on groups of rows knows of its input.
struct group_layout {
  schema input;
  key_columns key;

  /// The input takes rows back. The timing is then `revised`.
  bool retracts = false;
  result_timing when = result_timing::revised;

  /// A result that cannot be computed goes to `error_port`. If not, it ends the job.
  bool reports_errors = false;

  /// Of revised results.
  publishing publishes = publishing::at_barriers;

  /// When this holds, `co_await room()` before emitting more.
  [[nodiscard]] bool is_full(const operator_context& context) const {
    return context.full() || (reports_errors && context.full(error_port));
  }
};

} // namespace weir
