#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/actors/operators/joins/stream_table_join.hpp>
#include <weir/actors/operators/joins/table_join.hpp>
#include <weir/actors/operators/joins/temporal_join.hpp>
#include <weir/actors/operators/joins/window_join.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir {
namespace {

join_inputs sides_of(const logical::join_terms& on, const lowering_site& at) {
  WEIR_ASSERT(on.conditions.empty() && on.how <= join_kind::full);
  const auto input = [&](std::size_t side) {
    return at.job.find_stream(at.job.stream(at.inputs[side]).name + "/table")
        .value_or(at.inputs[side]);
  };
  return {.left = input(left_side),
          .right = input(right_side),
          .how = on.how,
          .shape = on.shape,
          .align = at.node.options.align,
          .left_key = on.left_key,
          .right_key = on.right_key};
}

/// For the joins that put a column in front of a table's rows.
join_inputs named_sides_of(const logical::join_terms& on, const lowering_site& at) {
  join_inputs sides = sides_of(on, at);
  for (std::size_t part = 0; part < on.left_key.size(); ++part) {
    sides.left_on.push_back(at.node.inputs[left_side]->columns[on.left_key[part]].name);
    sides.right_on.push_back(at.node.inputs[right_side]->columns[on.right_key[part]].name);
  }
  return sides;
}

} // namespace

stream_id lower(const logical::interval_join& op, const lowering_site& at) {
  return add_interval_join(at.job, at.name, sides_of(op.on, at), op.lower, op.upper);
}

stream_id lower(const logical::window_join& op, const lowering_site& at) {
  return add_window_join(at.job, at.name, sides_of(op.on, at), op.windows);
}

stream_id lower(const logical::temporal_join& op, const lowering_site& at) {
  return add_temporal_join(at.job, at.name, sides_of(op.on, at), {op.max_age, op.version_column});
}

stream_id lower(const logical::stream_table_join& op, const lowering_site& at) {
  return add_stream_table_join(at.job, at.name, named_sides_of(op.on, at), op.broadcast);
}

stream_id lower(const logical::table_join& op, const lowering_site& at) {
  return add_table_join(at.job, at.name, named_sides_of(op.on, at));
}

} // namespace weir
