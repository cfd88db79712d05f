#pragma once

#include <weir/runtime/connectors/postgres/row_fitter.hpp>

namespace weir {

/// A row that comes or leaves, with the columns of the layout.
struct table_change {
  row_view row;
  bool deletes = false;

  /// For a `rejection`.
  std::uint64_t place = 0;
};

using table_changes = std::span<const table_change>;

/// The statements that write to a sink's table, inside the caller's transaction. Each throws
/// `bad_input` if a row is rejected. Values travel as arrays of text, so that nothing on the server
/// outlives a statement or has the types of an earlier one.
class target_table {
public:
  /// All three must outlive it.
  target_table(postgres_connection& database, const table_shape& shape, const change_layout& layout,
               bool orders_dates);

  /// Throws `invalid_job` unless the user may do all that the sink needs. Alters nothing.
  void check_rights(const std::string& name);

  /// Whether its rows only come, in which case `append` takes them as well as `apply`.
  [[nodiscard]] bool only_appends() const { return layout_.key.empty() && !shape_.sign; }

  void append(const row_supply& rows);

  /// Of changes with one key, as the table compares keys, the last counts.
  void apply(table_changes changes);

  // A unique index is checked row by row, so a value cannot pass from one row to another in one
  // statement. These three take such values out of the way, before `apply` with the same changes.

  [[nodiscard]] bool may_null_contested() const;
  void null_contested(table_changes changes);

  /// Deletes the rows and inserts them anew, with what the other columns held.
  [[nodiscard]] bool may_reinsert_contested() const;
  void reinsert_contested(table_changes changes);

  /// Only for a transaction that is rolled back.
  void delete_contested(table_changes changes);

  [[nodiscard]] bool has_contested() const { return !contested_.empty(); }

private:
  using change_filter = std::function<bool(const table_change&)>;

  /// The rows `kept` of the table that meet the condition with a row of the query `given`.
  struct row_match {
    std::string given;
    std::string condition;
  };

  /// Runs `sql` with an array for each column and one of deletions, of the changes that are wanted.
  /// It is not run if there are none.
  postgres_connection::table run_on(const std::string& sql, table_changes changes,
                                    const change_filter& wanted);
  void delete_rows(const row_match& rows, table_changes changes, const change_filter& wanted);

  /// Applies `pattern` to each column: {0} is its name, {1} its number.
  [[nodiscard]] std::string list(const key_columns& picks, std::string_view pattern = "{0}",
                                 std::string_view separator = ", ") const;

  /// A query for the arrays of `run_on` as rows: `c0` and so on, `gone`, and their order, `nth`.
  [[nodiscard]] std::string given_rows(bool exact = false) const;
  [[nodiscard]] std::string newest_rows() const;
  [[nodiscard]] std::string same_key(bool with_nulls) const;
  [[nodiscard]] std::string hands_over() const;

  [[nodiscard]] std::string insert_statement() const;
  [[nodiscard]] std::string upsert_statement() const;
  [[nodiscard]] std::string delete_statement(const row_match& rows) const;
  [[nodiscard]] row_match rows_with_keys(bool with_nulls) const;
  [[nodiscard]] row_match rows_with_contents() const;

  void check_policy(const std::string& name, const char* command, char letter);

  postgres_connection& database_;
  const table_shape& shape_;
  const change_layout& layout_;
  row_fitter fitter_;

  /// Places in `shape_.written`.
  key_columns all_;
  key_columns values_;
  key_columns contested_;
};

} // namespace weir
