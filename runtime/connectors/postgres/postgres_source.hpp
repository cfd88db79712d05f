#pragma once

#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/connectors/postgres/postgres_options.hpp>
#include <weir/serialization/text/row_format.hpp>

namespace weir {

/// Reads a table's snapshot and then its changes, as the rows of a log. `rows` needs a key, and a
/// column that marks deletions. Throws `invalid_job`, and asks the server nothing.
std::shared_ptr<const source_connector>
make_postgres_source(std::string name, postgres_options options, row_format rows);

/// The columns of a table and the names of its key, which may have none, from the catalog.
std::pair<schema, std::vector<std::string>>
describe_postgres_table(const postgres_options& options);

} // namespace weir
