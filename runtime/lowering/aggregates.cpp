#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/operators/aggregates/loose_value.hpp>
#include <weir/actors/operators/groups/group_aggregate.hpp>
#include <weir/actors/operators/groups/window_aggregate.hpp>
#include <weir/actors/operators/over/over.hpp>
#include <weir/actors/operators/ranks/top_n.hpp>
#include <weir/runtime/logical/time_formats.hpp>

namespace weir {
namespace {

group_request groups_at(const lowering_site& at, const key_columns& key, result_timing when) {
  return {at.inputs[0], key, when, true, at.whole.idle.of_changes(at.node)};
}

std::vector<time_format> undeclared_times(const lowering_site& at, std::size_t index) {
  const column& which = at.node.inputs[0]->columns.at(index);
  if (!which.type.is(column_type::any)) return {};
  return time_formats_of(at.node.inputs[0], which.name);
}

} // namespace

stream_id lower(const logical::aggregate& op, const lowering_site& at) {
  std::vector<aggregate_call> calls = op.calls;
  for (aggregate_call& each : calls) {
    if (!each.arguments.empty()) set_time_formats(each, undeclared_times(at, each.arguments[0]));
  }
  return add_aggregate(at.job, at.name, groups_at(at, op.key, result_timing::revised), calls);
}

stream_id lower(const logical::top_n& op, const lowering_site& at) {
  top_list list{op.order, op.limit, op.offset, op.places, op.place_column};
  for (const sort_column& each : op.order) list.times.push_back(undeclared_times(at, each.index));
  return add_top_n(at.job, at.name, groups_at(at, op.partition, op.when), list);
}

stream_id lower(const logical::over& op, const lowering_site& at) {
  return add_over(at.job, at.name, groups_at(at, op.partition, op.when), {op.order, op.calls});
}

stream_id lower(const logical::assign_windows& op, const lowering_site& at) {
  return add_window_assignment(
      at.job, at.name,
      {at.inputs[0], op.windows, op.key, at.node.inputs[0]->columns.at(op.time).type});
}

stream_id lower(const logical::window_aggregate& op, const lowering_site& at) {
  return add_window_aggregate(at.job, at.name, {at.inputs[0], op.windows, op.key, op.bounds},
                              op.calls);
}

} // namespace weir
