// Calls whose accumulators can be merged run on the window operators, which add a row once however
// many windows it is in. Any other needs all its inputs, which only a store can hold: rows are then
// given their windows, and grouped by those.

#include <weir/actors/operators/groups/window_aggregate.hpp>

#include <weir/actors/operators/groups/group_aggregate.hpp>
#include <weir/actors/operators/windows/call_aggregation.hpp>
#include <weir/actors/operators/windows/window.hpp>

#include <algorithm>

namespace weir {

stream_id add_window_aggregate(plan& job, const std::string& name,
                               const assignment_request& windows,
                               const std::vector<aggregate_call>& calls) {
  const schema input = job.stream(windows.from).columns;
  if (!std::ranges::all_of(calls, is_mergeable)) {
    group_request groups{add_window_assignment(job, name + "/windows", windows), windows.key,
                         result_timing::by_instant, true};
    groups.key.insert(groups.key.end(), {input.size(), input.size() + 1});
    return add_aggregate(job, name, groups, calls);
  }
  window_request request{
      .from = windows.from,
      .windows = std::visit([](const auto& kind) { return window_kind{kind}; }, windows.windows),
      .aggregate = {.description = describe_calls(input, calls),
                    .make =
                        [input, key = windows.key, calls] {
                          return std::make_unique<call_aggregation>(input, key, calls);
                        }},
      .key = windows.key,
      .bounds = windows.bounds,
      .reports_errors = can_fail(calls)};
  for (const aggregate_call& each : calls) request.aggregate.columns.push_back(each.result);
  return add_window(job, name, request);
}

} // namespace weir
