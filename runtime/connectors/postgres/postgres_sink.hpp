#pragma once

#include <weir/actors/contracts/sink.hpp>
#include <weir/runtime/connectors/postgres/postgres_options.hpp>

namespace weir {

/// Checks the options, and does not connect yet.
std::shared_ptr<const sink_connector> make_postgres_sink(postgres_options options);

} // namespace weir
