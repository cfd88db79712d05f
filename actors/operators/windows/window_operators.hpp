#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/operators/windows/trigger.hpp>
#include <weir/actors/operators/windows/window_grid.hpp>
#include <weir/actors/operators/windows/window_writer.hpp>

#include <variant>

namespace weir {

std::unique_ptr<stream_operator>
make_fixed_window(operator_context& context, const window_layout& layout, const window_grid& grid);

std::unique_ptr<stream_operator> make_session_window(operator_context& context,
                                                     const window_layout& layout, duration gap);

/// The grid's times are the numbers of a key's rows.
std::unique_ptr<stream_operator>
make_count_window(operator_context& context, const window_layout& layout, const window_grid& grid);

struct triggered_rules {
  std::variant<window_grid, session_windows> windows;
  trigger fires;

  /// How far event time is ahead of the watermark.
  duration max_delay{0};
};

std::unique_ptr<stream_operator> make_triggered_window(operator_context& context,
                                                       const window_layout& layout,
                                                       const triggered_rules& rules);

} // namespace weir
