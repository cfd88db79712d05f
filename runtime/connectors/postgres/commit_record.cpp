#include <weir/runtime/connectors/postgres/commit_record.hpp>

#include <weir/actors/contracts/fencing.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

constexpr const char* is_own_commit_row = " WHERE (job, sink, target) = ($1, $2, $3)";

/// A lane's target is that of its sink and then, as in ` 0/4`, its index and count.
constexpr const char* is_lane_commit_row =
    " WHERE (job, sink) = ($1, $2) AND starts_with(target, $3 || ' ')";

std::string lane_suffix(table_lane lane) { return fmt::format(" {}/{}", lane.index, lane.count); }

std::uint64_t rows_known_written(const sink_transaction& restored) {
  return restored.first_row + (restored.published ? restored.rows : 0);
}

std::string end_of_transaction(const sink_transaction& transaction) {
  return std::to_string(transaction.first_row + transaction.rows);
}

error row_is_deleted(const std::string& commits) {
  return {errc::incompatible_state,
          fmt::format("the sink's row in {} was deleted while the job ran; restore it, or give the "
                      "sink a new name",
                      commits)};
}

} // namespace

commit_record::commit_record(const postgres_options& options, const connector_context& context,
                             const table_shape& table)
    : options_{options}, context_{context}, schema_{table.schema_name}, table_{table.full_name},
      commits_{table.schema_name + ".weir_commits"} {}

void commit_record::verify(postgres_connection& database, const sink_transaction& restored) const {
  const bool is_there = exists(database);
  if (is_there) require_rights(database, true);
  // A sink may turn to another table beside its own. Anything else is a database without its rows.
  if (rows_known_written(restored) > 0 &&
      (!is_there || database
                        .run(fmt::format("SELECT FROM {} WHERE (job, sink) = ($1, $2)", commits_),
                             {context_.job_id, context_.name})
                        .empty())) {
    throw error{errc::incompatible_state,
                fmt::format("{} has no record of the {} rows that sink '{}' has written, so this "
                            "is another database or schema, or is from an earlier time. Restore "
                            "it, or give the sink a new name to go on with those rows missing",
                            commits_, rows_known_written(restored), context_.name)};
  }
  if (!is_there) return require_rights(database, false);
  if (const auto stored = written(database)) {
    std::ignore = is_written(*stored, restored);
  } else if (options_.key.empty()) {
    refuse_earlier_output(database);
  }
}

void commit_record::take_over(postgres_connection& database,
                              const sink_transaction& restored) const {
  if (!exists(database)) {
    // Two sinks that create the table at the same moment would collide.
    database.run("SELECT pg_advisory_xact_lock(hashtext('weir_commits')); " + definition());
  }
  const std::uint64_t earlier = rows_known_written(restored);
  if (earlier > 0 && !written(database)) {
    context_.warn(fmt::format("'{}': table '{}' has no record of this sink's first {} rows, and "
                              "they are not written again",
                              context_.name, options_.table, earlier));
  }
  const auto add_row = [&](const std::string& suffix, std::uint64_t count) {
    run(database,
        "INSERT INTO {0} AS stored VALUES ($1, $2, $3::text || $4::text, $5, 0, $6) "
        "ON CONFLICT (job, sink, target) DO UPDATE SET attempt = {1}",
        {suffix, std::to_string(context_.attempt), std::to_string(count)});
  };
  add_row("", earlier);
  for (std::size_t index = 0; options_.connections > 1 && index < options_.connections; ++index)
    add_row(lane_suffix({index, options_.connections}), 0);
  run(database, std::string{"UPDATE {0} stored SET attempt = {1}"} + is_lane_commit_row);
}

void commit_record::refuse_if_taken_over(postgres_connection& database) const {
  if (exists(database))
    run(database, std::string{"SELECT {1} FROM {0} stored"} + is_own_commit_row);
}

bool commit_record::begin(postgres_connection& database,
                          const sink_transaction& transaction) const {
  const auto stored = run(database, std::string{"UPDATE {0} stored SET attempt = {1}"} +
                                        is_own_commit_row + " RETURNING written");
  if (stored.empty()) throw row_is_deleted(commits_);
  return !is_written(std::stoull(stored[0][0]), transaction);
}

void commit_record::finish(postgres_connection& database,
                           const sink_transaction& transaction) const {
  run(database, std::string{"UPDATE {0} SET checkpoint = $4, written = $5"} + is_own_commit_row,
      {std::to_string(transaction.id), end_of_transaction(transaction)});
}

std::vector<table_lane> commit_record::finished_lanes(postgres_connection& database,
                                                      const sink_transaction& transaction) const {
  // The lanes need these locks again.
  database.run("SAVEPOINT lanes");
  const auto rows = run(database, std::string{"SELECT target, written FROM {0}"} +
                                      is_lane_commit_row + " FOR UPDATE");
  database.run("ROLLBACK TO lanes; RELEASE lanes");
  std::vector<table_lane> lanes;
  for (const auto& each : rows) {
    if (each[1] != end_of_transaction(transaction)) continue;
    lanes.push_back({std::stoul(each[0].substr(table_.size())),
                     std::stoul(each[0].substr(each[0].rfind('/') + 1))});
  }
  return lanes;
}

void commit_record::finish(postgres_connection& database, const sink_transaction& transaction,
                           table_lane lane) const {
  const auto updated =
      run(database,
          "UPDATE {0} stored SET attempt = {1}, checkpoint = $5, written = $6 "
          "WHERE (job, sink, target) = ($1, $2, $3::text || $4::text) RETURNING 1",
          {lane_suffix(lane), std::to_string(transaction.id), end_of_transaction(transaction)});
  if (updated.empty()) throw row_is_deleted(commits_);
}

postgres_connection::table commit_record::run(postgres_connection& database, const std::string& sql,
                                              std::vector<std::string> more) const {
  more.insert(more.begin(), {context_.job_id, context_.name, table_});
  // Plain SQL can raise an error only by way of a value, and this one explains itself in the log.
  const std::string own_attempt =
      fmt::format("CASE WHEN stored.attempt <= {0} THEN '{0}' "
                  "ELSE 'taken over by attempt ' || stored.attempt END::bigint",
                  context_.attempt);
  try {
    return database.run(fmt::format(fmt::runtime(sql), commits_, own_attempt), more);
  } catch (const error&) {
    if (database.last_state() == "22P02")
      throw taken_over(fmt::format("table '{}'", options_.table));
    throw;
  }
}

std::optional<std::uint64_t> commit_record::written(postgres_connection& database) const {
  const auto found = run(database, std::string{"SELECT written FROM {0}"} + is_own_commit_row);
  if (found.empty()) return std::nullopt;
  return std::stoull(found[0][0]);
}

bool commit_record::is_written(std::uint64_t stored, const sink_transaction& transaction) const {
  const std::uint64_t end = transaction.first_row + transaction.rows;
  if (stored == end) return true;
  if (stored == transaction.first_row) return false;
  throw error{errc::incompatible_state,
              fmt::format("table '{}' has had {} rows from sink '{}', but the job's state accounts "
                          "for {}, so {} is from an earlier time. Restore a matching pair, or give "
                          "the sink a new name to go on with rows {}",
                          options_.table, stored, context_.name, end,
                          stored > end ? "the state" : "the database",
                          stored > end ? "repeated" : "missing")};
}

std::string commit_record::definition() const {
  return fmt::format("CREATE TABLE IF NOT EXISTS {} (job text, sink text, target text, attempt "
                     "bigint NOT NULL, checkpoint bigint NOT NULL, written bigint NOT NULL, "
                     "PRIMARY KEY (job, sink, target))",
                     commits_);
}

bool commit_record::exists(postgres_connection& database) const {
  return !database.run("SELECT to_regclass($1)", {commits_})[0][0].empty();
}

void commit_record::require_rights(postgres_connection& database, bool is_there) const {
  if (is_there) {
    const auto lacking =
        database.run("SELECT each FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE']) "
                     "each WHERE NOT has_table_privilege($1, each)",
                     {commits_});
    if (lacking.empty()) return;
    throw error{errc::invalid_job,
                fmt::format("this user lacks {} on {}, where the sink records its commits; grant "
                            "it SELECT, INSERT and UPDATE on that table",
                            lacking[0][0], commits_)};
  }
  const auto allowed =
      database.run("SELECT has_schema_privilege($1::regnamespace::oid, 'CREATE')", {schema_});
  if (allowed[0][0] == "t") return;
  throw error{errc::invalid_job,
              fmt::format("this user may not create {}, where the sink records its commits. Grant "
                          "it CREATE on the schema, or run `{}` and grant it SELECT, INSERT and "
                          "UPDATE on that table",
                          commits_, definition())};
}

void commit_record::refuse_earlier_output(postgres_connection& database) const {
  const auto earlier = run(database, "SELECT FROM {0} WHERE job <> $1 AND sink = $2 AND "
                                     "starts_with(target || ' ', $3 || ' ') AND written > 0");
  if (earlier.empty() || database.run("SELECT FROM " + table_ + " LIMIT 1").empty()) return;
  throw error{errc::incompatible_state,
              fmt::format("table '{}' holds rows that sink '{}' wrote with a state that is gone, "
                          "and this run would append them again. weir deletes no rows of yours: "
                          "empty the table, or give the sink a new name to keep them",
                          options_.table, context_.name)};
}

} // namespace weir
