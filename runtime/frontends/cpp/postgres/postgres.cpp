#include <weir/runtime/frontends/cpp/postgres/postgres.hpp>

#include <weir/runtime/connectors/postgres/postgres_sink.hpp>

namespace weir {

postgres::postgres(postgres_options options) : options_{std::move(options)} {}

std::shared_ptr<const sink_connector> postgres::as_sink(const sink_request& request) const {
  require_text_columns(request.name, request.columns);
  return make_postgres_sink(options_);
}

} // namespace weir
