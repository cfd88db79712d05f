#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/operators/changes/upserts.hpp>
#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/actors/operators/joins/static_join.hpp>
#include <weir/actors/operators/joins/stream_table_join.hpp>
#include <weir/actors/operators/joins/table_join.hpp>
#include <weir/actors/operators/joins/temporal_join.hpp>
#include <weir/actors/operators/joins/window_join.hpp>
#include <weir/runtime/logical/join_bounds.hpp>

#include <numeric>

namespace weir {
namespace {

join_inputs sides_of(const logical::join_terms& on, const lowering_site& at) {
  return {.left = at.inputs[left_side],
          .right = at.inputs[right_side],
          .how = on.how,
          .shape = on.shape,
          .align = at.node.options.align,
          .left_key = on.left_key,
          .right_key = on.right_key};
}

/// A look-up needs a newest row, so a view becomes a table: by its key, or else by all its columns.
join_inputs lookup_sides_of(const logical::join_terms& on, const lowering_site& at) {
  join_inputs sides = sides_of(on, at);
  const logical::properties& table = *at.node.inputs[right_side];
  if (table.changes != change_mode::retracts) return sides;
  key_columns key(table.columns.size());
  std::iota(key.begin(), key.end(), 0);
  if (!table.keys.empty() && !table.keys[0].empty()) key = table.keys[0];
  sides.right = add_upserts(at.job, at.name + "/table", sides.right, key);
  return sides;
}

} // namespace

stream_id lower(const logical::interval_join& op, const lowering_site& at) {
  return add_interval_join(at.job, at.name, sides_of(op.on, at), op.lower, op.upper,
                           op.on.conditions);
}

stream_id lower(const logical::window_join& op, const lowering_site& at) {
  return add_window_join(at.job, at.name, sides_of(op.on, at), op.windows);
}

stream_id lower(const logical::temporal_join& op, const lowering_site& at) {
  return add_temporal_join(at.job, at.name, lookup_sides_of(op.on, at),
                           {op.max_age, op.version_column});
}

stream_id lower(const logical::stream_table_join& op, const lowering_site& at) {
  return add_stream_table_join(at.job, at.name, lookup_sides_of(op.on, at), op.broadcast);
}

stream_id lower(const logical::table_join& op, const lowering_site& at) {
  return add_table_join(at.job, at.name, sides_of(op.on, at));
}

stream_id lower(const logical::join& op, const lowering_site& at) {
  const join_inputs sides = sides_of({op.how, op.left_key, op.right_key}, at);
  const auto bound = logical::one_sided_bound(op, at.node.inputs);
  if (!bound) return add_join(at.job, at.name, sides, op.conditions);
  return add_event_join(at.job, at.name, sides, bound->lower.value_or(-unbounded),
                        bound->upper.value_or(unbounded), bound->other_conditions);
}

stream_id lower(const logical::static_join& op, const lowering_site& at) {
  const logical::join& on = op.on;
  return add_static_join(at.job, at.name, sides_of({on.how, on.left_key, on.right_key}, at),
                         on.conditions);
}

} // namespace weir
