#include <weir/runtime/frontends/cpp/endpoint.hpp>

#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/actors/plan/rejected_rows.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/lowering/rejected_source.hpp>

namespace weir {

void require_text_columns(const std::string& name, const schema& columns) {
  for (const column& each : columns) {
    if (each.type != column_type::any) continue;
    throw error{errc::invalid_job, "'" + name + "' cannot keep the vector '" + each.name +
                                       "' as text; use a record with a string in its place, and "
                                       "convert with map or flat_map"};
  }
}

namespace detail {
namespace {

row_format row_format_of(const source_declaration& source) {
  const time_options& time = source.time.options;
  row_format rows{.columns = source.columns,
                  .time_column = find_column(source.columns, source.time.column),
                  .times = {.unit = time.unit, .pattern = time.format, .timezone = time.timezone},
                  .deleted = find_column(source.columns, source.changes.deleted)};
  for (const std::string& name : source.changes.key) {
    rows.key.push_back(find_column(rows.columns, name).value());
  }
  // Changelogs often mention the flag only where it is set.
  if (rows.deleted) rows.columns[*rows.deleted].required = false;
  return rows;
}

template <class Connector>
Connector required_connector(Connector made, const std::string& name) {
  if (made) return made;
  throw error{errc::invalid_job, "the connector of '" + name + "' is a null pointer"};
}

} // namespace

stream_handle declare_source(const std::shared_ptr<graph_declarations>& graph,
                             source_declaration source) {
  std::string name = source.name;
  auto connected = [source = std::move(source)](const planning& known) {
    source_request request{source.name, row_format_of(source), known.files, known.checking};
    const time_options& time = source.time.options;
    source_spec spec{.connector = required_connector(source.connect(request), source.name),
                     .time = {.max_delay = time.max_delay,
                              .max_jump = time.max_jump,
                              .idle_after = time.idle_after,
                              .wall_clock_lag = time.wall_clock_lag,
                              .fail_on_late = time.fail_on_late},
                     .skip_bad_rows = source.options.skip_bad_rows,
                     .rate = source.options.rate};
    // A database's changes have the times of their commits, which never fall.
    const bool by_commit =
        as_transactional(*spec.connector) != nullptr && !request.rows.time_column;
    if (by_commit) spec.time.max_delay = duration::zero();
    return logical::source{std::move(request.rows), std::move(spec), by_commit};
  };
  return declare(graph, {}, {std::move(name), std::move(connected)});
}

stream_handle late_rows(const stream_handle& source) {
  return port_of(source, source_spec::late_port);
}

stream_handle bad_rows(const stream_handle& source) {
  return port_of(source, source_spec::bad_port);
}

stream_handle declare_sink(const stream_handle& from, sink_request request, sink_factory connect,
                           sink_options options) {
  std::string name = request.name;
  auto connected = [request = std::move(request), connect = std::move(connect),
                    options](const planning& known) {
    logical::sink op{
        {required_connector(connect(request), request.name), options.rate, options.skip_bad_rows}};
    if (known.inputs[0].width() > request.columns.size() || !known.inputs[0]->appends()) {
      for (const column& each : request.columns) op.columns.push_back(each.name);
    }
    return op;
  };
  return declare({from}, {std::move(name), std::move(connected)});
}

stream_handle rejected_rows(const stream_handle& sink) {
  const std::vector<declaration>& list = sink.graph->list;
  const std::string name = list[sink.index].name;
  const auto made = std::ranges::find(list, rejected_source_name(name), &declaration::name);
  stream_handle source{sink.graph, static_cast<std::size_t>(made - list.begin())};
  if (made == list.end()) {
    auto operation = [name](const planning& /*known*/) { return rejected_rows_of(name).from->op; };
    source = declare(sink.graph, {}, {rejected_source_name(name), std::move(operation)});
  }
  return late_rows(source);
}

} // namespace detail
} // namespace weir
