#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/operators/changes/marks.hpp>
#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/changes/upserts.hpp>
#include <weir/actors/operators/process/dedup.hpp>
#include <weir/actors/operators/stateless/change_transforms.hpp>
#include <weir/actors/topology/definition.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir {

stream_id lower(const logical::predicate& op, const lowering_site& at) {
  const stream_info& rows = at.job.stream(at.inputs[0]);
  const bool has_signs = rows.changes() == change_mode::retracts && rows.changelog.value().op;
  return add_filter(at.job, at.name, at.inputs[0], has_signs ? with_signs(op.keep) : op.keep,
                    op.text);
}

stream_id lower(const logical::transform& op, const lowering_site& at) {
  const logical::properties& output = at.node.outputs[0];
  const bool keeps_upserts = output.changes == change_mode::upserts;
  const stream_id from = keeps_upserts ? at.inputs[0] : as_retractions(at.job, at.inputs[0]);
  stream_info result = at.job.stream(from);
  result.name = at.name;
  result.columns = output.columns;
  row_transform apply = op.apply;
  if (result.changelog) {
    changelog_info& changes = *result.changelog;
    changes.deletes = changes.may_remove_rows();
    if (changes.deleted >= op.kept) changes.deleted.reset();
    changes.op =
        find_column(op.columns, op_column) == 0U ? std::optional{std::size_t{0}} : std::nullopt;
    if (keeps_upserts) {
      const bool carries_key = output.columns.size() > op.columns.size();
      apply =
          map_upserts(apply, op.columns.size(), op.kept, carries_key ? changes.key : key_columns{});
      changes.key = output.keys.at(0);
    }
  }
  return add_transform(at.job, op.kind, from, std::move(result), std::move(apply));
}

stream_id lower(const logical::union_by_name& /*op*/, const lowering_site& at) {
  std::vector<stream_id> inputs = at.inputs;
  if (at.node.outputs[0].changes == change_mode::retracts) {
    for (stream_id& input : inputs) input = as_retractions(at.job, input);
  }
  return add_union(at.job, at.name, inputs);
}

stream_id lower(const logical::keyed_table& op, const lowering_site& at) {
  std::optional<std::size_t> deleted;
  if (!op.deleted.empty()) deleted = at.job.column_of(at.inputs[0], op.deleted, at.name);
  return add_upserts(at.job, at.name, at.inputs[0], at.node.outputs[0].keys.at(0), deleted,
                     at.whole.idle.of_answers(at.node));
}

stream_id lower(const logical::change_events& /*op*/, const lowering_site& at) {
  const stream_info& rows = at.job.stream(at.inputs[0]);
  if (const auto mark = mark_of(rows); mark && !find_column(rows.columns, *mark)) {
    throw error{errc::invalid_job, "rows can leave '" + rows.name +
                                       "', but its records have no member to say so; "
                                       "call changes() on it first"};
  }
  return add_change_events(at.job, at.name, at.inputs[0]);
}

stream_id lower(const logical::versions& /*op*/, const lowering_site& at) {
  return add_versions(at.job, at.name, at.inputs[0]);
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
