#pragma once

// A PostgreSQL table as a source or a sink. Link weir::postgres.

#include <weir/runtime/connectors/postgres/postgres_options.hpp>
#include <weir/runtime/frontends/cpp/endpoint.hpp>

namespace weir {

/// A record's members are the columns of the same names. A sink writes each record exactly once. A
/// source, which needs a `changelog`, reads the table's rows and then its changes.
class postgres {
public:
  explicit postgres(postgres_options options);

  [[nodiscard]] std::shared_ptr<const source_connector> as_source(source_request& request) const;
  [[nodiscard]] std::shared_ptr<const sink_connector> as_sink(const sink_request& request) const;

private:
  postgres_options options_;
};

} // namespace weir
