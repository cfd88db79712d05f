#include <weir/runtime/connectors/postgres/target_table.hpp>

#include <weir/serialization/base/suggest.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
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
    // With `_op` the table would be a log of the view's changes, and not the view.
    key_columns wanted = every_column(layout.columns);
    if (layout.sign) std::erase(wanted, layout.sign.value());
    throw error{errc::invalid_job,
                fmt::format("PostgreSQL has no table '{}'; create it with the columns {}{}", name,
                            sql_list(layout.columns, wanted),
                            key_.empty() ? "" : fmt::format(", and UNIQUE ({})", key_))};
  }
  schema_ = quoted_identifier(found[0][0]);
  table_ = schema_ + '.' + bare;
  if (layout_.sign) {
    const auto marks =
        database.run("SELECT FROM pg_attribute WHERE attrelid = $1::regclass AND attname = $2",
                     {table_, op_column});
    if (marks.empty()) {
      layout_.columns.erase(layout_.columns.begin() + static_cast<std::ptrdiff_t>(*layout_.sign));
      columns_ = sql_list(layout_.columns, every_column(layout_.columns));
    } else {
      layout_.sign.reset();
    }
  }
  check_columns(database, name);
  if (layout_.sign)
    database.run(fmt::format("EXPLAIN DELETE FROM {} WHERE ROW({}) IS NULL", table_, columns_));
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
  if (layout_.sign) return apply_whole_rows(database, transaction, *layout_.sign);
  database.copy(fmt::format("{} ({})", table_, columns_), [&](const auto& add) {
    transaction.for_each_batch([&](std::span<const record> rows) {
      for (const record& each : rows) add(each.row());
    });
  });
}

/// A unique index lets nulls differ, so a row with one in its key is replaced by deleting it first.
void target_table::delete_keys(postgres_connection& database, const net_changes& changes,
                               bool with_nulls) const {
  const auto leaves = [&](const net_changes::change& each) {
    return has_null(hash_key(each.row, layout_.key)) == with_nulls && (each.deletes || with_nulls);
  };
  if (std::ranges::none_of(changes.all(), leaves)) return;
  const std::string gone = stage(database, key_, [&](const auto& add) {
    byte_buffer key;
    for (const net_changes::change& each : changes.all()) {
      if (!leaves(each)) continue;
      key.clear();
      write_key(each.row, layout_.key, row_writer{key});
      add(row_view{key.view()});
    }
  });
  // In arrays nulls are equal, and they can still be hashed.
  const std::string same =
      with_nulls ? fmt::format("({}) AND {}",
                               sql_list(layout_.columns, layout_.key, "kept.{0} IS NULL", " OR "),
                               sql_list(layout_.columns, layout_.key,
                                        "ARRAY[kept.{0}] = ARRAY[gone.{0}]", " AND "))
                 : sql_list(layout_.columns, layout_.key, "kept.{0} = gone.{0}", " AND ");
  database.run(fmt::format("DELETE FROM {0} kept USING {1} gone WHERE {2}; DELETE FROM {1}", table_,
                           gone, same));
}

void target_table::apply_whole_rows(postgres_connection& database,
                                    const sink_transaction& transaction, std::size_t sign) const {
  std::map<std::string, std::int64_t> net;
  byte_buffer row;
  transaction.for_each_batch([&](std::span<const record> changes) {
    for (const record& each : changes) {
      row.clear();
      cell_reader cells = each.row().cells();
      for (std::size_t index = 0; !cells.done(); ++index) {
        const cell value = cells.next();
        if (index != sign) row_writer{row}.add(value);
      }
      net[std::string{row.view()}] += each.row()[sign].bytes == "-" ? -1 : 1;
    }
  });
  const auto copies = [&net](std::int64_t direction) {
    return [&net, direction](const auto& add) {
      for (const auto& entry : net) {
        for (std::int64_t left = entry.second * direction; left > 0; --left)
          add(row_view{entry.first});
      }
    };
  };
  if (std::ranges::any_of(net, [](const auto& entry) { return entry.second < 0; })) {
    // As text, since not every type has an equality, and nulls must be equal.
    database.run(fmt::format(
        "DELETE FROM {0} WHERE (tableoid, ctid) IN (SELECT part, place FROM ("
        "SELECT part, place, copies, row_number() OVER (PARTITION BY content) AS nth FROM "
        "(SELECT tableoid AS part, ctid AS place, ROW({2})::text AS content FROM {0}) kept JOIN "
        "(SELECT ROW({2})::text AS content, count(*) AS copies FROM {1} GROUP BY 1) gone "
        "USING (content)) found WHERE nth <= copies)",
        table_, stage(database, columns_, copies(-1)), columns_));
  }
  database.copy(fmt::format("{} ({})", table_, columns_), copies(1));
}

void target_table::apply(postgres_connection& database, const net_changes& changes) const {
  delete_keys(database, changes, false);
  delete_keys(database, changes, true);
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
