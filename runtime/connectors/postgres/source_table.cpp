#include <weir/runtime/connectors/postgres/source_table.hpp>

#include <weir/actors/plan/stage_settings.hpp>
#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace weir {
namespace {

constexpr const char* reading_settings = R"(
  SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres';
  SET extra_float_digits = 3; SET bytea_output = 'hex'; SET lc_monetary = 'C';
  SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0;
  SET row_security = off; SET default_transaction_read_only = off;
  SET default_transaction_isolation = 'read committed'; SET jit = off)";

/// Follows domains, and one level of arrays, to the type of a column's values.
constexpr const char* catalog_columns_query = R"(
  WITH RECURSIVE base(number, type, is_array, depth) AS (
    SELECT attnum, atttypid, false, 0 FROM pg_attribute
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    UNION ALL
    SELECT number, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
           is_array OR typtype <> 'd', depth + 1
    FROM base JOIN pg_type t ON t.oid = type
    WHERE typtype = 'd' OR (typinput = 'array_in'::regproc AND typdelim = ',' AND NOT is_array))
  SELECT DISTINCT ON (number) attname, number, atttypid, atttypmod, type, is_array,
         has_column_privilege(attrelid, attnum, 'SELECT')
  FROM base JOIN pg_attribute ON attrelid = $1 AND attnum = number ORDER BY number, depth DESC)";

/// Takes no lock on any table, so it never waits for one that is being altered.
constexpr const char* catalog_relations_query = R"(
  WITH RECURSIVE tree(id, depth) AS (
    SELECT to_regclass($1)::oid, 0
    UNION ALL SELECT inhrelid, depth + 1 FROM pg_inherits JOIN tree ON inhparent = id)
  SELECT id, id::regclass AS name, relkind, relpersistence, relreplident,
    (SELECT string_agg(attname, chr(1) ORDER BY place)
     FROM pg_index, unnest(indkey) WITH ORDINALITY AS part(number, place), pg_attribute
     WHERE indrelid = id AND attrelid = id AND attnum = number AND place <= indnkeyatts
       AND indimmediate AND CASE relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END),
    (SELECT r.oid FROM pg_publication_rel r JOIN pg_publication p
       ON p.oid = prpubid WHERE prrelid = id AND pubname = $2),
    (SELECT string_agg((SELECT string_agg(attname, chr(1)) FROM pg_attribute
                        WHERE attrelid = id AND attnum = ANY (conkey)), chr(2))
     FROM pg_constraint WHERE conrelid = id AND condeferrable AND contype IN ('p', 'u')),
    concat((SELECT xmin FROM pg_publication WHERE pubname = $2), '/',
           (SELECT xmin FROM pg_inherits WHERE inhrelid = id AND inhseqno = 1))
  FROM tree JOIN pg_class c ON c.oid = id ORDER BY depth, id)";

constexpr std::uint32_t padded_text_id = 1042;

/// The ids of built-in types are the same on every server.
column_type type_with_id(std::uint32_t id) {
  switch (id) {
  case 16: return column_type::boolean;
  case 17: return column_type::bytea;
  case 20:
  case 26: return column_type::integer;
  case 21: return column_type::int2;
  case 23: return column_type::int4;
  case 114:
  case 3802: return column_type::jsonb;
  case 700: return column_type::float4;
  case 701: return column_type::real;
  case 1043: return column_type::varchar;
  case 1082: return column_type::date;
  case 1114: return column_type::timestamp;
  case 1184: return column_type::timestamptz;
  case 1186: return column_type::interval;
  case 1700: return column_type::numeric;
  case 2950: return column_type::uuid;
  default: return column_type::text;
  }
}

std::uint32_t id_in(const std::string& text) {
  return static_cast<std::uint32_t>(std::stoul(text));
}

std::vector<std::string> names_in(const std::string& list, char separator = '\1') {
  std::vector<std::string> names;
  std::istringstream parts{list};
  for (std::string part; std::getline(parts, part, separator);) names.push_back(part);
  return names;
}

/// Whether a deferrable constraint is all that is known to make `key` unique.
bool is_deferrable(const catalog_relation& table, const std::vector<std::string>& key) {
  const auto is_within_key = [&key](const std::vector<std::string>& columns) {
    return !columns.empty() && std::ranges::all_of(columns, [&key](const std::string& column) {
      return std::ranges::count(key, column) > 0;
    });
  };
  return !is_within_key(table.key) && std::ranges::any_of(table.deferred_keys, is_within_key);
}

std::uint64_t number_for(const std::string& text) {
  const std::string digest = digest_of("of " + text);
  return std::stoull(digest.substr(digest.find(':') + 1), nullptr, 16);
}

/// Any other value that does not fit is a bad row; these would be cut without a word.
bool loses_silently(column_type theirs, column_type ours) {
  using enum column_type;
  return (ours == date && (theirs == timestamp || theirs == timestamptz)) ||
         (ours == float4 && theirs == real);
}

} // namespace

postgres_connection open_reading_session(const std::string& url, bool for_replication) {
  postgres_connection session{url, for_replication};
  session.run(reading_settings);
  return session;
}

catalog_table catalog_table::look_up(postgres_connection& session, const std::string& table,
                                     const std::string& publication) {
  const std::size_t dot = table.find('.');
  const std::string quoted = dot == std::string::npos
                                 ? quoted_identifier(table)
                                 : quoted_identifier(table.substr(0, dot)) + '.' +
                                       quoted_identifier(table.substr(dot + 1));
  catalog_table found;
  for (const auto& row : session.run(catalog_relations_query, {quoted, publication})) {
    std::vector<std::vector<std::string>> deferred;
    for (const std::string& each : names_in(row[7], '\2')) deferred.push_back(names_in(each));
    found.relations.push_back({id_in(row[0]), row[1], row[2].at(0), row[3].at(0), row[4].at(0),
                               names_in(row[5]), row[6], std::move(deferred), row[8]});
  }
  if (found.relations.empty()) {
    std::vector<std::string> known;
    for (const auto& row : session.run("SELECT relname FROM pg_class WHERE relkind IN ('r', 'p') "
                                       "AND oid >= 16384 AND pg_table_is_visible(oid)")) {
      known.push_back(row[0]);
    }
    throw error{errc::invalid_job,
                fmt::format("PostgreSQL has no table {}{}", quoted, suggest(table, known))};
  }
  for (const auto& row :
       session.run(catalog_columns_query, {std::to_string(found.relations[0].id)})) {
    const data_type element = type_with_id(id_in(row[4]));
    const bool is_array = row[5] == "t";
    found.columns.push_back({row[0], row[1], id_in(row[2]), std::stoi(row[3]),
                             is_array ? element.array() : element,
                             !is_array && id_in(row[4]) == padded_text_id, row[6] == "t"});
  }
  return found;
}

const catalog_column* catalog_table::find(const std::string& name) const {
  auto found = std::ranges::find(columns, name, &catalog_column::name);
  if (found == columns.end()) {
    found = std::ranges::find_if(
        columns, [&](const catalog_column& each) { return folded(each.name) == folded(name); });
  }
  return found == columns.end() ? nullptr : &*found;
}

std::uint64_t source_table::columns_digest() const {
  std::vector<std::string> parts;
  parts.reserve(rows.columns.size());
  for (const column& each : rows.columns) parts.push_back(each.name + ' ' + to_string(each.type));
  std::ranges::sort(parts);
  return number_for(fmt::format("{}\n{}", options.table, fmt::join(parts, "\n")));
}

std::uint64_t source_table::shape_in(const catalog_table& found) const {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < rows.columns.size(); ++index) {
    const catalog_column* theirs = found.find(rows.columns[index].name);
    if (theirs == nullptr || index == rows.deleted) continue;
    parts.push_back(fmt::format("{} {} {} {}", rows.columns[index].name, theirs->number,
                                theirs->type_id, theirs->modifier));
  }
  std::ranges::sort(parts);
  for (const catalog_relation& each : found.relations)
    parts.push_back(fmt::format("{} {} {} {} {}", each.id, each.persistence, each.membership,
                                each.history, fmt::join(each.key, " ")));
  return number_for(fmt::format("{}", fmt::join(parts, "\n")));
}

void source_table::find_problems(const catalog_table& found, std::vector<std::string>& into) const {
  const std::string& table = found.relations[0].name;
  std::vector<std::string> known;
  known.reserve(found.columns.size());
  for (const catalog_column& each : found.columns) known.push_back(each.name);
  std::vector<std::string> key;
  bool may_select = true;
  for (std::size_t index = 0; index < rows.columns.size(); ++index) {
    if (index == rows.deleted) continue;
    const column& ours = rows.columns[index];
    const catalog_column* theirs = found.find(ours.name);
    if (theirs == nullptr) {
      into.push_back(fmt::format("table {} has no column '{}', or it is a generated one, which the "
                                 "log leaves out; list the columns of '{}' without it{}",
                                 table, ours.name, name, suggest(ours.name, known)));
      return;
    }
    if (loses_silently(theirs->type.id, ours.type.id)) {
      into.push_back(fmt::format("column '{}' of {} is a {}, and would lose digits as a {}; give "
                                 "it that type in '{}'",
                                 ours.name, table, to_string(theirs->type), to_string(ours.type),
                                 name));
    }
    may_select = may_select && theirs->may_select;
    if (std::ranges::count(rows.key, index) > 0) key.push_back(theirs->name);
  }
  if (!may_select) into.push_back(fmt::format("GRANT SELECT ON {} TO the job's role", table));

  if (found.relations[0].kind == 'r' && found.relations.size() > 1) {
    into.push_back(fmt::format("other tables inherit from {}, so its key is not unique; read "
                               "those one by one",
                               table));
  }
  for (const catalog_relation& each : found.relations) {
    if (each.kind == 'p') continue;
    if (each.kind != 'r') {
      into.push_back(fmt::format("{} is no ordinary table, so the log has no changes of it; read "
                                 "the tables that it is made of",
                                 each.name));
    } else if (each.persistence != 'p') {
      into.push_back(fmt::format("ALTER TABLE {} SET LOGGED", each.name));
    } else if (is_deferrable(each, key)) {
      into.push_back(fmt::format("the key ({}) of {} is deferrable, so in its log two rows may "
                                 "share a key; make it NOT DEFERRABLE, or read it by another key",
                                 fmt::join(key, ", "), each.name));
    } else if (each.identity != 'f' &&
               (each.identity == 'n' || !std::ranges::is_permutation(each.key, key))) {
      // Once published, a table without an identity would refuse its application's updates.
      into.push_back(fmt::format("the log does not identify the rows of {0} by ({1}); make that "
                                 "its primary key, not deferrable, with REPLICA IDENTITY DEFAULT, "
                                 "or ALTER TABLE {0} REPLICA IDENTITY FULL",
                                 each.name, fmt::join(key, ", ")));
    }
  }
}

} // namespace weir
