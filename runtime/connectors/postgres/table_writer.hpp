#pragma once

// Puts a transaction into a table, inside the caller's transaction.

#include <weir/runtime/connectors/postgres/target_table.hpp>

namespace weir {

/// Says by its number whether a row that only comes is to be written.
using row_selection = std::function<bool(std::uint64_t number)>;

/// In as few statements as it can. Throws `bad_input` without knowing the row.
void write_at_once(target_table& table, const table_shape& shape, const change_layout& layout,
                   const sink_transaction& transaction, const row_selection& wanted);

/// For when that has failed. It lets unique values pass between rows, and otherwise throws
/// `rows_rejected`.
void write_with_care(postgres_connection& database, target_table& table, const table_shape& shape,
                     const change_layout& layout, const sink_transaction& transaction,
                     const row_selection& wanted);

} // namespace weir
