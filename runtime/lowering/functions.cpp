#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/operators/process/dedup.hpp>
#include <weir/actors/topology/definition.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir {
namespace {

/// Dropping a change would leave its key's older row in force, so it becomes a deletion.
row_transform filter_by(const logical::predicate& op, std::optional<std::size_t> flag) {
  return [keep = op.keep, flag, stays = std::vector<char>{}](std::span<const record> rows,
                                                             batch_builder& out) mutable {
    stays.resize(rows.size());
    keep(rows, stays);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (stays[index] != 0) {
        out.add(rows[index]);
      } else if (flag) {
        cell_reader cells = rows[index].row().cells();
        for (std::size_t place = 0; place < *flag; ++place) out.row().add(cells.next());
        cells.skip(1);
        out.row().json("true").cells(row_view{cells.rest()});
        out.finish_row(rows[index].time, rows[index].rank);
      }
    }
  };
}

} // namespace

stream_id lower(const logical::predicate& op, const lowering_site& at) {
  stream_info result = at.job.stream(at.inputs[0]);
  result.name = at.name;
  std::optional<std::size_t> flag = result.changelog ? result.changelog->deleted : std::nullopt;
  if (!op.text.empty() && at.node.outputs[0].changes == logical::change_mode::upserts) {
    // What joins read. Without a column for it, the flag is a cell after the last.
    stream_info table = result;
    table.name += "/table";
    flag = flag.value_or(table.columns.size());
    table.changelog.value().deleted = flag;
    const auto from = at.job.find_stream(at.job.stream(at.inputs[0]).name + "/table");
    add_transform(at.job, "filter", from.value_or(at.inputs[0]), table, filter_by(op, flag));
    flag.reset();
  }
  return add_transform(at.job, "filter", at.inputs[0], std::move(result), filter_by(op, flag));
}

stream_id lower(const logical::transform& op, const lowering_site& at) {
  stream_info result = at.job.stream(at.inputs[0]);
  result.name = at.name;
  result.columns = op.columns;
  if (at.node.outputs[0].appends()) result.changelog.reset();
  if (result.changelog && result.changelog->deleted >= op.kept) {
    throw error{errc::invalid_job, "it would lose its changelog's deletions; key it by members, or "
                                   "name a flag with deleted_if"};
  }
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
