#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/operators/groups/group_aggregate.hpp>
#include <weir/actors/operators/groups/window_aggregate.hpp>
#include <weir/actors/operators/over/over.hpp>
#include <weir/actors/operators/ranks/top_n.hpp>

namespace weir {
namespace {

group_request groups_at(const lowering_site& at, const key_columns& key, result_timing when) {
  return {at.inputs[0], key, when, true};
}

} // namespace

stream_id lower(const logical::aggregate& op, const lowering_site& at) {
  return add_aggregate(at.job, at.name, groups_at(at, op.key, result_timing::revised), op.calls);
}

stream_id lower(const logical::top_n& op, const lowering_site& at) {
  return add_top_n(at.job, at.name, groups_at(at, op.partition, op.when),
                   {op.order, op.limit, op.offset, op.places, op.place_column});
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
