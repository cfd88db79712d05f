#pragma once

// A PostgreSQL table as a sink. Link weir::postgres.

#include <weir/runtime/connectors/postgres/postgres_options.hpp>
#include <weir/runtime/frontends/cpp/endpoint.hpp>

namespace weir {

/// Writes each record exactly once, to the columns that are named as its members are.
class postgres {
public:
  explicit postgres(postgres_options options);

  [[nodiscard]] std::shared_ptr<const sink_connector> as_sink(const sink_request& request) const;

private:
  postgres_options options_;
};

} // namespace weir
