#include <weir/runtime/connectors/postgres/replication_slot.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace weir {
namespace {

constexpr const char* server_setup_query = R"(
  SELECT current_setting('server_version_num')::int >= 130000,
    current_setting('wal_level'), current_setting('max_wal_senders'),
    current_setting('max_replication_slots'),
    (SELECT count(*) FROM pg_replication_slots WHERE slot_name NOT IN ($1, $2)),
    EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication)
                 OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
    quote_ident(current_user))";

constexpr const char* table_rights_query = R"(
  SELECT pg_has_role(relowner, 'USAGE'), row_security_active(oid),
    has_database_privilege(current_database(), 'CREATE')
      OR EXISTS (SELECT FROM pg_publication WHERE pubname = $2),
    quote_ident(current_database()), quote_ident(current_user)
  FROM pg_class WHERE oid = $1)";

/// Row filters and column lists came with version 15, and so are looked for in JSON.
constexpr const char* publication_query = R"(
  SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot,
    NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = ANY ($2::oid[]) AND relkind = 'r' AND c.oid NOT IN (
      SELECT format('%I.%I', schemaname, tablename)::regclass FROM pg_publication_tables t
      WHERE t.pubname = $1 AND has_schema_privilege(schemaname, 'USAGE'))),
    NOT EXISTS (SELECT FROM pg_publication_rel r WHERE prpubid = p.oid AND prrelid = ANY ($2::oid[])
      AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL)
  FROM pg_publication p WHERE pubname = $1)";

} // namespace

replication_slot::replication_slot(postgres_connection& session, const std::string& job_id,
                                   const std::string& publication)
    : session_{&session}, name_{"weir_" + job_id} {
  std::erase(name_, '-');
  const std::vector<std::string> row =
      session
          .run(
              "SELECT oid, pg_is_in_recovery() FROM pg_database WHERE datname = current_database()")
          .at(0);
  if (row[1] == "t")
    throw error{errc::unavailable, "PostgreSQL: this is a standby, and a source reads a primary"};
  // The names of slots are shared by all databases of a cluster.
  name_ += '_' + row[0];
  publication_ = publication.empty() ? name_ : publication;
}

log_position replication_slot::server_position() {
  const std::vector<std::string> row =
      session_
          ->run("SELECT system_identifier, d.oid, coalesce(p.oid, 0), pg_current_wal_flush_lsn() "
                "FROM pg_control_system(), pg_database d LEFT JOIN pg_publication p "
                "ON pubname = $1 WHERE datname = current_database()",
                {publication_})
          .at(0);
  return {static_cast<std::uint64_t>(std::stoll(row[0])),
          static_cast<std::uint32_t>(std::stoul(row[1])),
          static_cast<std::uint32_t>(std::stoul(row[2])), parse_log_place(row[3])};
}

std::optional<log_place> replication_slot::confirmed() {
  const auto rows = session_->run(
      "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = $1 AND "
      "confirmed_flush_lsn IS NOT NULL AND restart_lsn IS NOT NULL AND wal_status <> 'lost'",
      {name_});
  if (rows.empty()) return std::nullopt;
  return parse_log_place(rows[0][0]);
}

bool replication_slot::is_in_use() {
  return !session_
              ->run("SELECT 1 FROM pg_replication_slots WHERE slot_name = $1 AND active", {name_})
              .empty();
}

bool replication_slot::has_spare() {
  return session_->run("SELECT count(*) < current_setting('max_replication_slots')::int "
                       "FROM pg_replication_slots")[0][0] == "t";
}

std::optional<std::string> replication_slot::gap_after(const log_position& stored) {
  const log_position now = server_position();
  if (now.system != stored.system || now.database != stored.database)
    return "the url leads to another database than the one that it has read, or to a copy";
  const std::optional<log_place> read = confirmed();
  if (!read) {
    return fmt::format("its replication slot {} is lost: it was dropped, fell further behind than "
                       "max_slot_wal_keep_size, or did not come along to a restored or promoted "
                       "server",
                       name_);
  }
  if (now.publication != stored.publication)
    return fmt::format("the publication {} is not the one that it has read", publication_);
  if (*read > stored.next) {
    return fmt::format("its replication slot {} is at {}, past the checkpoint's {}: the state is "
                       "an older copy, or something else has read the slot",
                       name_, log_place_text(*read), log_place_text(stored.next));
  }
  if (now.next < stored.next) {
    return fmt::format("the server's log ends at {}, before the checkpoint's {}: the server was "
                       "restored from a backup",
                       log_place_text(now.next), log_place_text(stored.next));
  }
  return std::nullopt;
}

void replication_slot::find_server_problems(std::vector<std::string>& into) {
  const std::vector<std::string> row =
      session_->run(server_setup_query, {name_, snapshot_name()}).at(0);
  if (row[0] != "t") throw error{errc::invalid_job, "a source needs PostgreSQL 13 or later"};
  const auto needs_restart = [&](const std::string& setting) {
    into.push_back(fmt::format("ALTER SYSTEM SET {}, and restart the server", setting));
  };
  if (row[1] != "logical") needs_restart("wal_level = logical");
  if (row[2] == "0") needs_restart("max_wal_senders = 10");
  if (std::stoi(row[4]) >= std::stoi(row[3]))
    needs_restart(fmt::format("max_replication_slots = {}", std::stoi(row[4]) + 2));
  if (row[5] != "t") into.push_back(fmt::format("ALTER ROLE {} REPLICATION", row[6]));
}

void replication_slot::find_publication_problems(const catalog_table& table,
                                                 std::vector<std::string>& into) {
  const catalog_relation& whole = table.relations[0];
  const std::vector<std::string> rights =
      session_->run(table_rights_query, {std::to_string(whole.id), publication_}).at(0);
  if (rights[1] == "t") {
    into.push_back(fmt::format("row security would hide rows of {} from the snapshot; ALTER ROLE "
                               "{} BYPASSRLS",
                               whole.name, rights[4]));
  }
  if (publication_ == name_) {
    if (whole.membership.empty() && (rights[0] != "t" || rights[2] != "t")) {
      into.push_back(fmt::format(
          "to publish {0}, {1} must own it and have CREATE on database {2}; or have its owner "
          "CREATE PUBLICATION name FOR TABLE {0}, and give that name as postgres.publication",
          whole.name, rights[4], rights[3]));
    }
    return;
  }
  std::vector<std::uint32_t> ids;
  ids.reserve(table.relations.size());
  for (const catalog_relation& each : table.relations) ids.push_back(each.id);
  const std::string quoted = quoted_identifier(publication_);
  const auto found =
      session_->run(publication_query, {publication_, fmt::format("{{{}}}", fmt::join(ids, ","))});
  if (found.empty()) return into.push_back(fmt::format("CREATE PUBLICATION {}", quoted));
  if (found[0][0] != "t") {
    into.push_back(fmt::format("ALTER PUBLICATION {} SET (publish = 'insert, update, delete, "
                               "truncate', publish_via_partition_root = false)",
                               quoted));
  }
  if (found[0][1] != "t")
    into.push_back(fmt::format("ALTER PUBLICATION {} ADD TABLE {}", quoted, whole.name));
  if (found[0][2] != "t") {
    into.push_back(fmt::format("publication {} must have {} without a row filter or column list",
                               quoted, whole.name));
  }
}

std::vector<catalog_table> replication_slot::require_setup(std::span<const source_table> tables) {
  std::vector<std::string> problems;
  find_server_problems(problems);
  std::vector<catalog_table> found;
  found.reserve(tables.size());
  for (const source_table& each : tables) {
    found.push_back(catalog_table::look_up(*session_, each.options.table, publication_));
    each.find_problems(found.back(), problems);
    find_publication_problems(found.back(), problems);
  }
  std::set<std::string> said;
  std::erase_if(problems, [&](const std::string& text) { return !said.insert(text).second; });
  if (problems.empty()) return found;
  throw error{errc::invalid_job, fmt::format("PostgreSQL is not set up for '{}':\n  {}",
                                             tables[0].name, fmt::join(problems, "\n  "))};
}

void replication_slot::publish(std::span<const catalog_table> tables) {
  if (publication_ != name_) return;
  if (server_position().publication == 0) session_->run("CREATE PUBLICATION " + name_);
  std::set<std::string> missing;
  for (const catalog_table& each : tables) missing.insert(each.relations[0].name);
  for (const auto& row : session_->run("SELECT prrelid::regclass FROM pg_publication_rel JOIN "
                                       "pg_publication p ON p.oid = prpubid WHERE pubname = $1",
                                       {name_})) {
    if (missing.erase(row[0]) == 0)
      session_->run(fmt::format("ALTER PUBLICATION {} DROP TABLE ONLY {}", name_, row[0]));
  }
  for (const std::string& table : missing)
    session_->run(fmt::format("ALTER PUBLICATION {} ADD TABLE ONLY {}", name_, table));
}

void replication_slot::take_over(const attempt_lock& own) {
  // A session of this attempt that has just been closed takes a moment to let go.
  constexpr int most_looks = 25;
  own.end_earlier_holders(*session_);
  for (int looks = 0;; ++looks) {
    const auto holders = session_->run(
        "SELECT pid, application_name FROM pg_replication_slots JOIN pg_stat_activity "
        "ON pid = active_pid WHERE slot_name IN ($1, $2)",
        {name_, snapshot_name()});
    if (holders.empty()) return;
    if (looks == most_looks) {
      throw error{errc::unavailable,
                  fmt::format("PostgreSQL: the replication slot {} is in use by process {} ({})",
                              name_, holders[0][0], holders[0][1])};
    }
    session_->run("SELECT pg_sleep(0.02)");
  }
}

bool replication_slot::drop_slot() {
  return !session_
              ->run("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
                    "WHERE slot_name = $1",
                    {name_})
              .empty();
}

bool replication_slot::drop_publication() {
  if (session_->run("SELECT 1 FROM pg_publication WHERE pubname = $1", {name_}).empty())
    return false;
  session_->run("DROP PUBLICATION " + name_);
  return true;
}

postgres_connection::table replication_slot::idle_slots() {
  return session_->run(
      "SELECT slot_name, pg_size_pretty(pg_current_wal_lsn() - restart_lsn) FROM "
      "pg_replication_slots WHERE slot_name LIKE 'weir\\_%' AND slot_name <> $1 AND NOT active "
      "AND restart_lsn IS NOT NULL AND database = current_database() ORDER BY 1",
      {name_});
}

error lost_slot_error(const std::string& source, const std::string& reason) {
  return {errc::incompatible_state,
          fmt::format("cannot resume '{}': {}. Set postgres.on_lost_slot to 'reload', which reads "
                      "the tables again and corrects the results, or start again with --fresh",
                      source, reason)};
}

} // namespace weir
