#include <weir/runtime/connectors/postgres/target_table.hpp>

#include <weir/serialization/text/cell_text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

/// What one statement is sent of rows that only come.
constexpr std::size_t appended_at_once = 20'000;

void append_array_element(cell value, byte_buffer& scratch, std::string& array) {
  array += array.empty() ? '{' : ',';
  if (value.is_null()) {
    array += "NULL";
    return;
  }
  std::string_view text = value.bytes;
  if (!value.is_textual()) {
    scratch.clear();
    append_text(value, scratch);
    text = scratch.view();
  }
  array += '"';
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') array += '\\';
    if (letter == '\0') refuse_nul({cell_kind::text, text}, "a value");
    array += letter;
  }
  array += '"';
}

bool change_comes(const table_change& change) { return !change.deletes; }
bool any_change(const table_change& /*change*/) { return true; }

} // namespace

target_table::target_table(postgres_connection& database, const table_shape& shape,
                           const change_layout& layout, bool orders_dates)
    : database_{database}, shape_{shape}, layout_{layout}, fitter_{shape, layout, orders_dates} {
  for (std::size_t place = 0; place < shape.written.size(); ++place) {
    all_.push_back(place);
    if (std::ranges::count(layout.key, place) == 0) values_.push_back(place);
    if (!layout.key.empty() && shape.written[place].is_contested) contested_.push_back(place);
  }
}

void target_table::check_rights(const std::string& name) {
  // Planning a statement checks the privileges, and finds the unique index.
  const auto plan = [&](const std::string& sql, const std::string& needs) {
    try {
      database_.run("EXPLAIN " + sql, std::vector<std::string>(all_.size() + 1, "{}"));
    } catch (const error& cause) {
      if (cause.code() != errc::invalid_job) throw;
      throw error{cause.code(), fmt::format("{}. {}", cause.what(), needs)};
    }
  };
  check_policy(name, "INSERT", 'a');
  if (!layout_.key.empty()) {
    plan(upsert_statement(),
         fmt::format("To be written by key, table '{}' needs a primary key or unique index on "
                     "({}), and the rights to select from it and to update it",
                     name, list(layout_.key)));
    check_policy(name, "SELECT", 'r');
    if (!values_.empty()) check_policy(name, "UPDATE", 'w');
  }
  if (layout_.deletes && !only_appends()) {
    plan(delete_statement(shape_.sign ? rows_with_contents() : rows_with_keys(false)),
         fmt::format("Rows leave table '{}', so this user needs the rights to select and delete",
                     name));
    check_policy(name, "SELECT", 'r');
    check_policy(name, "DELETE", 'd');
  }
  const auto sequences = database_.run(
      "SELECT s.oid::regclass, attname FROM pg_attrdef d "
      "JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) "
      "JOIN pg_depend ON (classid, objid, refclassid) = "
      "('pg_attrdef'::regclass, d.oid, 'pg_class'::regclass) JOIN pg_class s ON s.oid = refobjid "
      "WHERE adrelid = $1::regclass AND CASE WHEN relkind = 'S' "
      "THEN NOT has_sequence_privilege(s.oid, 'USAGE, UPDATE') END",
      {shape_.full_name});
  for (const auto& each : sequences) {
    if (std::ranges::count(shape_.others, quoted_identifier(each[1])) == 0) continue;
    throw error{errc::invalid_job,
                fmt::format("column '{}' of table '{}' gets its values from sequence {}; grant "
                            "this user USAGE on that",
                            each[1], name, each[0])};
  }
}

void target_table::check_policy(const std::string& name, const char* command, char letter) {
  if (!shape_.has_row_security) return;
  const auto policies = database_.run(
      "SELECT FROM pg_policy, unnest(polroles) role WHERE polrelid = $1::regclass AND "
      "polpermissive AND polcmd::text IN ('*', $2) AND "
      "CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END",
      {shape_.full_name, std::string(1, letter)});
  if (!policies.empty()) return;
  throw error{errc::invalid_job,
              fmt::format("table '{}' has row security, and no policy lets this user {}; create "
                          "one, or give the user BYPASSRLS",
                          name, command)};
}

void target_table::append(const row_supply& rows) {
  if (!shape_.is_view && !shape_.has_row_security) {
    return database_.copy(
        fmt::format("{} ({})", shape_.full_name, list(all_)),
        [&](const auto& add) { rows([&](row_view row) { add(fitter_.fit(row, false)); }); });
  }
  // These take no COPY.
  batch_builder gathered;
  const auto insert = [&] {
    const batch some = gathered.take();
    std::vector<table_change> changes;
    changes.reserve(some.records.size());
    for (const record& each : some.records) changes.push_back({each.row()});
    run_on(insert_statement(), changes, any_change);
  };
  rows([&](row_view row) {
    gathered.row().cells(row);
    gathered.finish_row(start_of_time);
    if (gathered.rows() >= appended_at_once || gathered.byte_size() >= appended_at_once * 1024)
      insert();
  });
  insert();
}

void target_table::apply(table_changes changes) {
  if (layout_.key.empty()) {
    delete_rows(rows_with_contents(), changes, &table_change::deletes);
    return append([&](const auto& add) {
      for (const table_change& each : changes) {
        if (!each.deletes) add(each.row);
      }
    });
  }
  const auto has_null_key = [&](const table_change& each) {
    return std::ranges::any_of(layout_.key,
                               [&](std::size_t part) { return each.row[part].is_null(); });
  };
  delete_rows(rows_with_keys(false), changes,
              [&](const table_change& each) { return each.deletes && !has_null_key(each); });
  // A unique index lets nulls differ, so a row with one in its key is replaced by deleting it.
  delete_rows(rows_with_keys(true), changes, has_null_key);
  if (std::ranges::any_of(changes, change_comes)) run_on(upsert_statement(), changes, any_change);
}

bool target_table::may_null_contested() const {
  const auto is_nullable = [&](std::size_t place) { return !shape_.written[place].not_null; };
  return !shape_.cascades_updates && std::ranges::any_of(contested_, is_nullable);
}

void target_table::null_contested(table_changes changes) {
  key_columns nullable = contested_;
  std::erase_if(nullable, [&](std::size_t place) { return shape_.written[place].not_null; });
  run_on(fmt::format("UPDATE {} kept SET {} FROM ({}) given WHERE {}", shape_.full_name,
                     list(nullable, "{0} = NULL"), newest_rows(), hands_over()),
         changes, any_change);
}

bool target_table::may_reinsert_contested() const {
  return has_contested() && !shape_.cascades_deletes;
}

void target_table::reinsert_contested(table_changes changes) {
  std::string columns = list(all_);
  std::string values = list(all_, "given.c{1}");
  for (std::size_t index = 0; index < shape_.others.size(); ++index) {
    columns += ", " + shape_.others[index];
    values += fmt::format(", kept.{} AS other{}", shape_.others[index], index);
  }
  // The sort has all rows leave before the first one comes back.
  run_on(fmt::format("WITH moved AS (DELETE FROM {0} kept USING ({1}) given WHERE {2} "
                     "RETURNING {3}) INSERT INTO {0} ({4}) OVERRIDING SYSTEM VALUE "
                     "SELECT * FROM moved ORDER BY {5}",
                     shape_.full_name, newest_rows(), hands_over(), values, columns,
                     list(layout_.key, "c{1}")),
         changes, any_change);
}

void target_table::delete_contested(table_changes changes) {
  run_on(fmt::format("DELETE FROM {} kept USING ({}) given WHERE {}", shape_.full_name,
                     newest_rows(), hands_over()),
         changes, any_change);
}

postgres_connection::table target_table::run_on(const std::string& sql, table_changes changes,
                                                const change_filter& wanted) {
  std::vector<std::string> arrays(all_.size() + 1);
  byte_buffer scratch;
  for (const table_change& each : changes) {
    if (!wanted(each)) continue;
    cell_reader cells = fitter_.fit(each.row, each.deletes).cells();
    for (const std::size_t place : all_) append_array_element(cells.next(), scratch, arrays[place]);
    arrays.back() += arrays.back().empty() ? '{' : ',';
    arrays.back() += each.deletes ? 't' : 'f';
  }
  if (arrays.back().empty()) return {};
  for (std::string& each : arrays) each += '}';
  return database_.run(sql, arrays);
}

void target_table::delete_rows(const row_match& rows, table_changes changes,
                               const change_filter& wanted) {
  const auto spared = run_on(delete_statement(rows), changes, wanted);
  if (spared.empty() || spared[0][0] != "t") return;
  throw error{errc::bad_input, "a policy of row security keeps this user from deleting it"};
}

std::string target_table::list(const key_columns& picks, std::string_view pattern,
                               std::string_view separator) const {
  std::string text;
  for (const std::size_t place : picks) {
    if (!text.empty()) text += separator;
    text += fmt::format(fmt::runtime(pattern), shape_.written[place].name, place);
  }
  return text;
}

std::string target_table::given_rows(bool exact) const {
  std::string casts;
  std::string arrays;
  for (const std::size_t place : all_) {
    const table_column& column = shape_.written[place];
    if (exact && !column.cast.starts_with(column.exact_type)) {
      // A cast would cut a string that the table has rejected, and so make it another row's.
      casts += fmt::format("(SELECT v FROM jsonb_to_record(jsonb_build_object('v', c{0})) "
                           "AS fitted(v {1})) AS c{0}, ",
                           place, column.exact_type);
    } else {
      casts += fmt::format("c{0}::{1} AS c{0}, ", place, exact ? column.exact_type : column.cast);
    }
    arrays += fmt::format("unnest(${}::text[]), ", place + 1);
  }
  return fmt::format("SELECT {}gone, nth FROM ROWS FROM ({}unnest(${}::bool[])) WITH ORDINALITY "
                     "AS sent ({}, gone, nth)",
                     casts, arrays, all_.size() + 1, list(all_, "c{1}"));
}

/// Keys that differ as text, such as 7 and 007, may be one key to the table.
std::string target_table::newest_rows() const {
  return fmt::format("SELECT * FROM (SELECT DISTINCT ON ({0}) * FROM ({1}) typed "
                     "ORDER BY {0}, nth DESC) newest WHERE NOT gone",
                     list(layout_.key, "c{1}"), given_rows());
}

std::string target_table::same_key(bool with_nulls) const {
  if (!with_nulls) return list(layout_.key, "kept.{0} = given.c{1}", " AND ");
  // In arrays nulls are equal, and they can still be hashed.
  std::string same = '(' + list(layout_.key, "kept.{0} IS NULL", " OR ") + ')';
  for (const std::size_t place : layout_.key) {
    const table_column& column = shape_.written[place];
    same +=
        fmt::format(" AND ARRAY[kept.{}::{}] = ARRAY[given.c{}]", column.name, column.type, place);
  }
  return same;
}

std::string target_table::hands_over() const {
  return fmt::format("{} AND ROW({})::text <> ROW({})::text", same_key(false),
                     list(contested_, "kept.{0}"), list(contested_, "given.c{1}"));
}

std::string target_table::insert_statement() const {
  return fmt::format("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM ({}) given",
                     shape_.full_name, list(all_), list(all_, "c{1}"),
                     layout_.key.empty() ? given_rows() : newest_rows());
}

std::string target_table::upsert_statement() const {
  return fmt::format("{} ON CONFLICT ({}) DO {}", insert_statement(), list(layout_.key),
                     values_.empty() ? "NOTHING"
                                     : "UPDATE SET " + list(values_, "{0} = excluded.{0}"));
}

/// It says whether fewer rows went than were found, of which row security gives no other sign.
std::string target_table::delete_statement(const row_match& rows) const {
  if (!shape_.has_row_security) {
    return fmt::format("DELETE FROM {} kept USING ({}) given WHERE {}", shape_.full_name,
                       rows.given, rows.condition);
  }
  return fmt::format("WITH given AS ({1}), deleted AS (DELETE FROM {0} kept USING given WHERE {2} "
                     "RETURNING 1) SELECT (SELECT count(*) FROM deleted) < (SELECT count(*) FROM "
                     "{0} kept WHERE EXISTS (SELECT FROM given WHERE {2}))",
                     shape_.full_name, rows.given, rows.condition);
}

target_table::row_match target_table::rows_with_keys(bool with_nulls) const {
  return {given_rows(), same_key(with_nulls)};
}

/// As text, since not every type has an equality, and nulls must be equal.
target_table::row_match target_table::rows_with_contents() const {
  return {fmt::format("SELECT part, place FROM (SELECT part, place, copies, row_number() OVER "
                      "(PARTITION BY content) AS nth FROM (SELECT tableoid AS part, ctid AS place, "
                      "ROW({})::text AS content FROM {}) held JOIN (SELECT ROW({})::text AS "
                      "content, count(*) AS copies FROM ({}) typed GROUP BY 1) leaving "
                      "USING (content)) found WHERE nth <= copies",
                      list(all_), shape_.full_name, list(all_, "c{1}"), given_rows(true)),
          "(kept.tableoid, kept.ctid) = (given.part, given.place)"};
}

} // namespace weir
