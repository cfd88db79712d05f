#include <weir/runtime/connectors/postgres/table_shape.hpp>

#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

constexpr const char* sink_table_query = R"(
SELECT nspname, relkind = 'v', row_security_active(t.oid),
  relkind <> 'r' OR relhasrules OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.oid AND tgtype & 2 = 2),
  EXISTS (SELECT FROM pg_constraint WHERE confrelid = t.oid AND confdeltype IN ('c', 'n', 'd')),
  EXISTS (SELECT FROM pg_constraint WHERE confrelid = t.oid AND confupdtype IN ('c', 'n', 'd'))
FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace WHERE t.oid = to_regclass($1))";

constexpr const char* sink_columns_query = R"(
WITH RECURSIVE base (number, type, modifier) AS (
  SELECT attnum, atttypid, atttypmod FROM pg_attribute
  WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
  UNION ALL
  SELECT number, typbasetype, typtypmod FROM base JOIN pg_type t ON t.oid = type WHERE typtype = 'd')
SELECT attname, format_type(type, -1), format_type(type, modifier),
  format_type(type, CASE WHEN typcategory IN ('S', 'V', 'A') THEN -1 ELSE modifier END) ||
    CASE WHEN attcollation IN (0, typcollation) THEN '' ELSE ' COLLATE ' || attcollation::regcollation END,
  attnotnull,
  EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND (indisunique OR indisexclusion) AND
    (attnum = ANY (indkey) OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND
      (objid, refobjid, refobjsubid) = (indexrelid, attrelid, attnum)))),
  attnotnull AND NOT atthasdef AND attidentity = '', has_column_privilege(attrelid, attnum, 'INSERT')
FROM base JOIN pg_type t ON t.oid = type AND typtype <> 'd'
  JOIN pg_attribute ON attrelid = $1::regclass AND attnum = number
ORDER BY attnum)";

[[noreturn]] void refuse_missing_table(const std::string& name, const change_layout& layout) {
  std::vector<std::string> columns;
  std::vector<std::string> key;
  for (std::size_t index = 0; index < layout.columns.size(); ++index) {
    // With `_op` the table would be a log of the view's changes, and not the view.
    if (index != layout.sign) columns.push_back(quoted_identifier(layout.columns[index].name));
  }
  key.reserve(layout.key.size());
  for (const std::size_t part : layout.key)
    key.push_back(quoted_identifier(layout.columns[part].name));
  throw error{
      errc::invalid_job,
      fmt::format("PostgreSQL has no table '{}'; create it with the columns {}{}", name,
                  fmt::join(columns, ", "),
                  key.empty() ? "" : fmt::format(", and UNIQUE ({})", fmt::join(key, ", ")))};
}

/// The column of that very name, or else the only one that has it in another letter case.
std::optional<std::size_t> place_in_table(const std::vector<std::string>& names,
                                          const std::string& wanted, const std::string& table) {
  if (const auto exact = std::ranges::find(names, wanted); exact != names.end())
    return exact - names.begin();
  std::optional<std::size_t> found;
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (folded(names[place]) != folded(wanted)) continue;
    if (found) {
      throw error{errc::invalid_job,
                  fmt::format("table '{}' has the columns '{}' and '{}', and '{}' could be either; "
                              "spell it like one of them",
                              table, names[*found], names[place], wanted)};
    }
    found = place;
  }
  return found;
}

} // namespace

table_shape::table_shape(postgres_connection& database, const std::string& name,
                         const change_layout& layout) {
  const std::size_t dot = name.find('.');
  const std::string bare = quoted_identifier(name.substr(dot + 1));
  const auto table = database.run(
      sink_table_query,
      {dot == std::string::npos ? bare : quoted_identifier(name.substr(0, dot)) + '.' + bare});
  if (table.empty()) refuse_missing_table(name, layout);
  schema_name = quoted_identifier(table[0][0]);
  full_name = schema_name + '.' + bare;
  is_view = table[0][1] == "t";
  has_row_security = table[0][2] == "t";
  may_alter_rows = table[0][3] == "t";
  cascades_deletes = table[0][4] == "t";
  cascades_updates = table[0][5] == "t";

  const auto columns = database.run(sink_columns_query, {full_name});
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const auto& each : columns) names.push_back(each[0]);
  std::vector<const column*> writers(columns.size());
  for (std::size_t index = 0; index < layout.columns.size(); ++index) {
    const column& own = layout.columns[index];
    const std::optional<std::size_t> place = place_in_table(names, own.name, name);
    if (!place && index == layout.sign) {
      sign = index;
      continue;
    }
    if (!place) {
      throw error{errc::invalid_job,
                  fmt::format("table '{}' has no writable column '{}'{} Add it, or leave it out "
                              "with the sink's `columns`",
                              name, own.name, suggest(own.name, names))};
    }
    const std::vector<std::string>& found = columns[*place];
    if (const column* rival = std::exchange(writers[*place], &own)) {
      throw error{errc::invalid_job,
                  fmt::format("'{}' and '{}' would both go to column '{}' of table '{}'; leave one "
                              "out with the sink's `columns`",
                              rival->name, own.name, found[0], name)};
    }
    if (found[7] != "t") {
      throw error{errc::invalid_job,
                  fmt::format("this user may not write column '{}' of table '{}'; grant it INSERT",
                              found[0], name)};
    }
    written.push_back({quoted_identifier(found[0]), found[1], found[2], found[3], found[4] == "t",
                       found[5] == "t" && std::ranges::count(layout.key, index) == 0});
  }
  for (std::size_t place = 0; place < columns.size(); ++place) {
    if (writers[place] != nullptr) continue;
    others.push_back(quoted_identifier(names[place]));
    if (columns[place][6] != "t") continue;
    throw error{errc::invalid_job,
                fmt::format("column '{}' of table '{}' needs a value, and the sink's rows have "
                            "none; give it a default, or allow nulls",
                            names[place], name)};
  }
}

} // namespace weir
