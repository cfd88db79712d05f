#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/contracts/narrowing.hpp>
#include <weir/actors/operators/changes/log_stage.hpp>
#include <weir/runtime/logical/time_formats.hpp>
#include <weir/runtime/lowering/sinks.hpp>

namespace weir {

stream_id lower(const logical::source& op, const lowering_site& at) {
  const row_format& rows = op.rows;
  stream_info stream{.name = at.name, .columns = rows.columns, .time_unit = rows.times.unit};
  if (!rows.key.empty()) stream.changelog = {.key = rows.key, .deleted = rows.deleted};
  if (rows.is_log) return add_log_source(at.job, std::move(stream), op.spec);
  source_spec spec = op.spec;
  if (const auto scan = at.whole.scans.find(&at.node); scan != at.whole.scans.end()) {
    std::vector<bool> unread(rows.columns.size(), true);
    stream.columns.clear();
    for (const std::size_t index : scan->second) {
      unread[index] = false;
      stream.columns.push_back(rows.columns[index]);
    }
    spec.connector = dynamic_cast<const narrowable_source&>(*op.spec.connector).without(unread);
  }
  return add_source(at.job, std::move(stream), std::move(spec));
}

stream_id lower(const logical::sink& op, const lowering_site& at) {
  const logical::relation& rows = at.node.inputs[0];
  sink_spec spec = op.spec;
  // Such a sink only finds out late that a row of the source is bad.
  if (const auto* read = rows.as<logical::source>(); read != nullptr && !spec.skip_bad_rows)
    spec.skip_bad_rows = read->spec.skip_bad_rows;
  add_sink(at.job, at.name, at.inputs[0], std::move(spec), op.columns,
           [&](const std::string& column) { return logical::time_formats_of(rows, column); });
  return at.inputs[0];
}

} // namespace weir
