#include <weir/actors/operators/over/over.hpp>

#include <weir/actors/operators/aggregates/call_family.hpp>
#include <weir/actors/operators/over/range_bound.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

[[noreturn]] void refuse_over(const std::string& reason) { throw error{errc::invalid_job, reason}; }

void check_bound(const window_frame& frame, const frame_bound& bound, std::string_view which) {
  if (!bound.offset) return;
  if (!bound.offset->is_constant())
    refuse_over(fmt::format("frame {} offset must be a constant", which));
  const cell offset = bound.offset->value();
  if (offset.is_null()) refuse_over(fmt::format("frame {} offset must not be null", which));
  if (frame.counts == window_frame::unit::range) {
    if (!range_bound::accepts(offset))
      refuse_over("invalid preceding or following size in window function");
  } else if (offset.integer() < 0) {
    refuse_over(fmt::format("frame {} offset must not be negative", which));
  }
}

void check_over(const group_layout& layout, const over_clause& clause) {
  for (const over_call& each : clause.calls) {
    const auto& [call, frame] = each;
    WEIR_ASSERT(layout.when != result_timing::in_time_order || runs_in_time_order(each));
    if (call.distinct) refuse_over("DISTINCT is not implemented for window functions");
    const call_family family = family_of(call);
    if (family == call_family::percentile || family == call_family::mode)
      refuse_over("OVER is not supported for ordered-set aggregate " + call.function);
    if (!call.order.empty())
      refuse_over("aggregate ORDER BY is not implemented for window functions");
    if (frame.counts == window_frame::unit::range && (frame.start.offset || frame.end.offset) &&
        clause.order.size() != 1) {
      refuse_over("RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
    }
    check_bound(frame, frame.start, "starting");
    check_bound(frame, frame.end, "ending");
    for (const expression& offset : call.constants) {
      if (!offset.is_constant())
        refuse_over(fmt::format("the offset of {} must be a constant", call.function));
      if (family != call_family::neighbour && !offset.value().is_null() &&
          offset.value().integer() <= 0) {
        refuse_over(fmt::format("argument of {} must be greater than zero", call.function));
      }
    }
  }
}

} // namespace

stream_id add_over(plan& job, const std::string& name, group_request request,
                   const over_clause& clause) {
  request.reports_errors &=
      std::ranges::any_of(clause.calls, [](const over_call& each) { return can_fail(each.call); });
  const group_layout layout = layout_of(job, request);
  check_over(layout, clause);
  group_stage made{"over",
                   {{"columns", describe_columns(layout.input)},
                    {"order", to_string(clause.order, layout.input)}},
                   layout.input,
                   [layout, clause](operator_context& context) {
                     const bool ordered = layout.when == result_timing::in_time_order;
                     return (ordered ? make_ordered_over : make_recomputed_over)(context, layout,
                                                                                 clause);
                   }};
  std::string& calls = made.settings["calls"];
  for (const over_call& each : clause.calls) {
    calls.append(calls.empty() ? "" : ", ").append(to_string(each, layout.input));
    made.columns.push_back(each.call.result);
  }
  return add_group_stage(job, name, request, std::move(made));
}

} // namespace weir
