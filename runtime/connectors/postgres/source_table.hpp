#pragma once

// A table that a job reads: what the job wants of it, and what the server's catalog says.

#include <weir/runtime/connectors/postgres/postgres_connection.hpp>
#include <weir/runtime/connectors/postgres/postgres_options.hpp>
#include <weir/serialization/text/row_format.hpp>

namespace weir {

/// A session in which values are spelled alike whatever the server's and the role's settings, and
/// that no timeout or row security cuts short.
postgres_connection open_reading_session(const std::string& url, bool for_replication = false);

struct catalog_column {
  std::string name;
  /// Its number, type and modifier, as the server has them.
  std::string number;
  std::uint32_t type_id = 0;
  std::int32_t modifier = -1;
  /// Without modifiers, which may widen. A type that weir lacks is text.
  data_type type;
  /// It is a `char(n)`, whose trailing spaces mean nothing.
  bool is_padded = false;
  bool may_select = false;
};

/// The table, or one of its partitions at any depth.
struct catalog_relation {
  std::uint32_t id = 0;
  /// As SQL needs it.
  std::string name;
  /// The letters of `relkind`, `relpersistence` and `relreplident`.
  char kind = 'r';
  char persistence = 'p';
  char identity = 'd';
  /// The columns of the primary key, or of the index that is its replica identity.
  std::vector<std::string> key;
  /// Changes whenever it joins the publication, and is empty if it is not listed there by name.
  std::string membership;
  /// The columns of each unique constraint that is deferrable.
  std::vector<std::vector<std::string>> deferred_keys;
  /// Changes whenever it is attached to a parent, or the publication's options are set.
  std::string history;
};

struct catalog_table {
  /// Without generated ones, which the log leaves out.
  std::vector<catalog_column> columns;
  /// The table itself comes first.
  std::vector<catalog_relation> relations;

  /// Throws `invalid_job` if there is none.
  static catalog_table look_up(postgres_connection& session, const std::string& table,
                               const std::string& publication = {});

  /// By its exact name, or else in any letter case. Null if there is none.
  [[nodiscard]] const catalog_column* find(const std::string& name) const;
};

struct source_table {
  /// The source's.
  std::string name;
  postgres_options options;
  row_format rows;

  /// Of the columns that the job reads.
  [[nodiscard]] std::uint64_t columns_digest() const;

  /// Of all that can change the table's rows without a trace in the log.
  [[nodiscard]] std::uint64_t shape_in(const catalog_table& found) const;

  /// Adds a sentence for each reason why the table cannot be followed.
  void find_problems(const catalog_table& found, std::vector<std::string>& into) const;
};

} // namespace weir
