#include <weir/runtime/frontends/cpp/postgres/postgres.hpp>

#include <weir/actors/plan/changes.hpp>
#include <weir/runtime/connectors/postgres/postgres_sink.hpp>
#include <weir/runtime/connectors/postgres/postgres_source.hpp>

namespace weir {

postgres::postgres(postgres_options options) : options_{std::move(options)} {}

std::shared_ptr<const source_connector> postgres::as_source(source_request& request) const {
  row_format& rows = request.rows;
  require_text_columns(request.name, rows.columns);
  if (rows.key.empty()) {
    throw error{errc::invalid_job, "'" + request.name +
                                       "': a PostgreSQL source needs a "
                                       "weir::changelog that names the table's primary key"};
  }
  if (!rows.deleted) {
    rows.deleted = rows.columns.size();
    rows.columns.push_back({deleted_column, column_type::boolean});
  }
  rows.is_log = true;
  return make_postgres_source(request.name, options_, rows);
}

std::shared_ptr<const sink_connector> postgres::as_sink(const sink_request& request) const {
  require_text_columns(request.name, request.columns);
  return make_postgres_sink(options_);
}

} // namespace weir
