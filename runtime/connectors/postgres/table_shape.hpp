#pragma once

#include <weir/runtime/connectors/keyed/keyed_sink.hpp>
#include <weir/runtime/connectors/postgres/postgres_connection.hpp>

namespace weir {

struct table_column {
  /// In SQL, with its quotes.
  std::string name;

  /// Of a domain, the type behind it: without modifiers, and with them.
  std::string type;
  std::string exact_type;

  /// What text is cast to on its way in. A cast would cut a string that is too long, and so leaves
  /// its length to the column. It may end in a collation.
  std::string cast;

  bool not_null = false;

  /// It is not of the sink's key, but a unique index or an exclusion constraint depends on it.
  bool is_contested = false;
};

/// What the catalog says of a sink's table, at one moment.
struct table_shape {
  /// Throws `invalid_job` unless the table has columns for these rows.
  table_shape(postgres_connection& database, const std::string& name, const change_layout& layout);

  /// Both in SQL, with their quotes.
  std::string schema_name;
  std::string full_name;

  /// Where the rows have `_op`, if the table has no column for it and so holds the view itself.
  std::optional<std::size_t> sign;

  /// One for each column of the layout but `sign`, and the names of all others that can be written.
  std::vector<table_column> written;
  std::vector<std::string> others;

  bool is_view = false;
  bool has_row_security = false;

  /// A trigger or rule may change a row before it is checked.
  bool may_alter_rows = false;

  /// Foreign keys pass a deletion or an update on to other rows.
  bool cascades_deletes = false;
  bool cascades_updates = false;
};

} // namespace weir
