#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/operators/process/dedup.hpp>
#include <weir/actors/topology/definition.hpp>

namespace weir {

stream_id lower(const logical::transform& op, const lowering_site& at) {
  stream_info result = at.job.stream(at.inputs[0]);
  result.name = at.name;
  result.columns = op.columns;
  if (at.node.outputs[0].appends()) result.changelog.reset();
  return add_transform(at.job, op.kind, at.inputs[0], std::move(result), op.apply);
}

stream_id lower(const logical::union_by_name& /*op*/, const lowering_site& at) {
  return add_union(at.job, at.name, at.inputs);
}

stream_id lower(const logical::dedup& op, const lowering_site& at) {
  return add_dedup(at.job, at.name, at.inputs[0], {.on = op.on, .within = op.within});
}

stream_id lower(const logical::process& op, const lowering_site& at) {
  process_definition definition{.outputs = op.outputs, .ordered = op.ordered, .make = op.make};
  for (std::size_t input = 0; input < at.inputs.size(); ++input)
    definition.inputs.push_back({at.inputs[input], op.keys[input]});
  return add_process(at.job, at.name, definition);
}

stream_id lower(const logical::component& op, const lowering_site& at) {
  return add_component(at.job, *op.topology, op.index, at.inputs);
}

stream_id lower(const logical::ackers& op, const lowering_site& at) {
  return add_ackers(at.job, *op.topology, at.inputs);
}

} // namespace weir
