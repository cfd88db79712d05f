#pragma once

#include <weir/runtime/connectors/keyed/keyed_sink.hpp>
#include <weir/runtime/connectors/postgres/postgres_connection.hpp>

namespace weir {

/// The table that a sink writes to.
class target_table {
public:
  /// Throws `invalid_job` unless the table can take these rows. Alters nothing.
  target_table(postgres_connection& database, const std::string& name, const change_layout& layout);

  /// Both in SQL, with their quotes.
  [[nodiscard]] const std::string& schema_name() const { return schema_; }
  [[nodiscard]] const std::string& full_name() const { return table_; }

  /// Inside the caller's transaction.
  void write(postgres_connection& database, const sink_transaction& transaction) const;

private:
  void check_columns(postgres_connection& database, const std::string& name) const;
  void apply(postgres_connection& database, const net_changes& changes) const;
  void delete_keys(postgres_connection& database, const net_changes& changes,
                   bool with_nulls) const;
  void apply_whole_rows(postgres_connection& database, const sink_transaction& transaction,
                        std::size_t sign) const;
  [[nodiscard]] std::string insert_from(const std::string& source) const;

  /// Makes a temporary table with some of the columns, fills it, and returns its name.
  std::string stage(postgres_connection& database, const std::string& columns,
                    const row_supply& rows) const;

  /// It has a `sign` only if the table has no column for that, and so holds the view itself.
  change_layout layout_;
  std::string schema_;
  std::string table_;
  std::string columns_;
  std::string key_;
};

} // namespace weir
