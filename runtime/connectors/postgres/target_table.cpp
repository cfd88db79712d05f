#include <weir/runtime/connectors/postgres/target_table.hpp>

#include <weir/serialization/base/suggest.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace weir {
namespace {

/// Applies `pattern` to the quoted name of each of the columns `picks`.
std::string sql_list(const schema& columns, const key_columns& picks,
                     std::string_view pattern = "{0}", std::string_view separator = ", ") {
  std::string list;
  for (const std::size_t index : picks) {
    if (!list.empty()) list += separator;
    list += fmt::format(fmt::runtime(pattern), quoted_identifier(columns[index].name));
  }
  return list;
}

key_columns every_column(const schema& columns) {
  key_columns all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

} // namespace

target_table::target_table(postgres_connection& database, const std::string& name,
                           const change_layout& layout)
    : layout_{layout}, columns_{sql_list(layout.columns, every_column(layout.columns))},
      key_{sql_list(layout.columns, layout.key)} {
  const std::size_t dot = name.find('.');
  const std::string bare = quoted_identifier(name.substr(dot + 1));
  const auto found = database.run(
      "SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace "
      "WHERE pg_class.oid = to_regclass($1)",
      {dot == std::string::npos ? bare : quoted_identifier(name.substr(0, dot)) + '.' + bare});
  if (found.empty()) {
    throw error{
        errc::invalid_job,
        fmt::format("PostgreSQL has no table '{}'; create it with the columns {}", name, columns_)};
  }
  schema_ = quoted_identifier(found[0][0]);
  table_ = schema_ + '.' + bare;
  check_columns(database, name);
  if (key_.empty()) return;
  try {
    // Planning the statement checks the privileges and finds the unique index.
    database.run("EXPLAIN " + insert_from(table_));
  } catch (const error& cause) {
    if (cause.code() != errc::invalid_job) throw;
    throw error{cause.code(), fmt::format("{}. To be written by key, table '{}' needs a primary "
                                          "key or unique index on ({}), and the right to update it",
                                          cause.what(), name, key_)};
  }
}

void target_table::check_columns(postgres_connection& database, const std::string& name) const {
  const auto found = database.run(
      "SELECT attname, attnotnull AND NOT atthasdef AND attidentity = '', "
      "has_column_privilege(attrelid, attnum, 'INSERT') FROM pg_attribute "
      "WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''",
      {table_});
  std::vector<std::string> names;
  names.reserve(found.size());
  for (const auto& each : found) names.push_back(each[0]);
  for (const column& each : layout_.columns) {
    if (std::ranges::find(names, each.name) != names.end()) continue;
    throw error{errc::invalid_job,
                fmt::format("table '{}' has no writable column '{}'{} Add it, or leave it out with "
                            "the sink's `columns`",
                            name, each.name, suggest(each.name, names))};
  }
  for (const auto& each : found) {
    const bool written = find_column(layout_.columns, each[0]).has_value();
    if (written && each[2] != "t") {
      throw error{errc::invalid_job,
                  fmt::format("this user may not write column '{}' of table '{}'; grant it INSERT",
                              each[0], name)};
    }
    if (written || each[1] != "t") continue;
    throw error{errc::invalid_job,
                fmt::format("column '{}' of table '{}' needs a value, and the sink's rows have "
                            "none; give it a default, or allow nulls",
                            each[0], name)};
  }
}

void target_table::write(postgres_connection& database, const sink_transaction& transaction) const {
  if (!key_.empty()) return apply(database, net_changes{layout_, transaction});
  database.copy(fmt::format("{} ({})", table_, columns_), [&](const auto& add) {
    transaction.for_each_batch([&](std::span<const record> rows) {
      for (const record& each : rows) add(each.row());
    });
  });
}

void target_table::apply(postgres_connection& database, const net_changes& changes) const {
  const auto deletes = [](const net_changes::change& each) { return each.deletes; };
  if (std::ranges::any_of(changes.all(), deletes)) {
    const std::string gone = stage(database, key_, [&](const auto& add) {
      byte_buffer key;
      for (const net_changes::change& each : changes.all()) {
        if (!each.deletes) continue;
        key.clear();
        write_key(each.row, layout_.key, row_writer{key});
        add(row_view{key.view()});
      }
    });
    database.run(
        fmt::format("DELETE FROM {0} kept USING {1} gone WHERE {2}; DELETE FROM {1}", table_, gone,
                    sql_list(layout_.columns, layout_.key, "kept.{0} = gone.{0}", " AND ")));
  }
  database.run(insert_from(stage(database, columns_, [&](const auto& add) {
    for (const net_changes::change& each : changes.all()) {
      if (!each.deletes) add(each.row);
    }
  })));
}

std::string target_table::insert_from(const std::string& source) const {
  key_columns others = every_column(layout_.columns);
  for (const std::size_t part : layout_.key) std::erase(others, part);
  const std::string action =
      others.empty() ? "NOTHING"
                     : "UPDATE SET " + sql_list(layout_.columns, others, "{0} = excluded.{0}");
  // Keys that differ as text, such as 7 and 007, may be one key to the table.
  return fmt::format(
      "INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT DISTINCT ON ({3}) {1} FROM {2} "
      "ON CONFLICT ({3}) DO {4}",
      table_, columns_, source, key_, action);
}

std::string target_table::stage(postgres_connection& database, const std::string& columns,
                                const row_supply& rows) const {
  // Named by its content, since a connection pool may give one session to several sinks.
  const std::string name = fmt::format("weir_{:016x}", lmdb::checksum_of(table_ + columns));
  database.run(fmt::format("CREATE TEMPORARY TABLE IF NOT EXISTS {} ON COMMIT DELETE ROWS AS "
                           "SELECT {} FROM {} WITH NO DATA",
                           name, columns, table_));
  database.copy("pg_temp." + name, rows);
  return "pg_temp." + name;
}

} // namespace weir
