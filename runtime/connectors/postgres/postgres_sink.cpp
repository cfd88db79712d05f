// Each sink has a row in the table `weir_commits`, beside its own table: the newest attempt, and
// how many rows it has written. A checkpoint's rows and that count commit together, under the row's
// lock. So a replay finds its rows counted and is skipped, and an old attempt finds a newer one and
// stops.

#include <weir/runtime/connectors/postgres/postgres_sink.hpp>

#include <weir/runtime/connectors/postgres/target_table.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// A commit must be durable when it is reported, and a frozen run must not keep its lock.
constexpr const char* begin_transaction =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '10s'; "
    "SET LOCAL idle_in_transaction_session_timeout = '5min'; "
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'";

class table_session {
public:
  table_session(const postgres_options& options, const change_layout& layout,
                const connector_context& context)
      : options_{options}, context_{context}, database_{options.url},
        table_{database_, options.table, layout}, commits_{table_.schema_name() + ".weir_commits"} {
  }

  /// Alters nothing.
  void verify(const sink_transaction& restored) {
    if (rows_before(restored) > 0) require_known_sink(restored);
    if (!has_commits_table()) return require_right_to_create();
    if (const auto stored = progress("")) {
      std::ignore = is_written(*stored, restored);
    } else if (options_.key.empty()) {
      refuse_earlier_output();
    }
  }

  /// Fences off earlier attempts.
  void take_over(const sink_transaction& restored) {
    verify(restored);
    database_.run(begin_transaction);
    if (!has_commits_table()) {
      // Two sinks that create the table at the same moment would collide.
      database_.run("SELECT pg_advisory_xact_lock(hashtext('weir_commits')); " +
                    commits_definition());
    }
    const std::uint64_t earlier = rows_before(restored);
    if (earlier > 0 && !progress("")) {
      context_.warn(fmt::format("'{}': table '{}' has no record of this sink's first {} rows, and "
                                "they are not written again",
                                context_.name, options_.table, earlier));
    }
    run_on_own_row("INSERT INTO {} AS old VALUES ($1, $2, $3, $4, 0, $5) ON CONFLICT (job, sink, "
                   "target) DO UPDATE SET attempt = greatest(old.attempt, excluded.attempt)",
                   {std::to_string(context_.attempt), std::to_string(earlier)});
    database_.run("COMMIT");
  }

  void write(const sink_transaction& transaction) {
    database_.run(begin_transaction);
    const auto stored = progress(" FOR UPDATE");
    if (!stored || stored->attempt > context_.attempt) {
      throw error{errc::incompatible_state,
                  fmt::format("another run of this job has taken table '{}' over, or its row in "
                              "weir_commits was deleted; this run stops",
                              options_.table)};
    }
    if (!is_written(*stored, transaction)) {
      table_.write(database_, transaction);
      run_on_own_row("UPDATE {} SET checkpoint = $4, written = $5 "
                     "WHERE (job, sink, target) = ($1, $2, $3)",
                     {std::to_string(transaction.id),
                      std::to_string(transaction.first_row + transaction.rows)});
    }
    database_.run("COMMIT");
  }

private:
  struct stored_progress {
    std::uint64_t attempt = 0;
    std::uint64_t written = 0;
  };

  static std::uint64_t rows_before(const sink_transaction& restored) {
    return restored.first_row + (restored.published ? restored.rows : 0);
  }

  /// A sink may turn to another table beside its own. Anything else is a database without its rows.
  void require_known_sink(const sink_transaction& restored) {
    const std::string query = fmt::format("SELECT FROM {} WHERE (job, sink) = ($1, $2)", commits_);
    if (has_commits_table() && !database_.run(query, {context_.job_id, context_.name}).empty())
      return;
    throw error{errc::incompatible_state,
                fmt::format("{} has no record of the {} rows that sink '{}' has written, so this "
                            "is another database or schema, or is from an earlier time. Restore "
                            "it, or give the sink a new name to go on with those rows missing",
                            commits_, rows_before(restored), context_.name)};
  }

  bool has_commits_table() {
    return !database_.run("SELECT to_regclass($1)", {commits_})[0][0].empty();
  }

  void require_right_to_create() {
    const auto allowed = database_.run(
        "SELECT has_schema_privilege($1::regnamespace::oid, 'CREATE')", {table_.schema_name()});
    if (allowed[0][0] == "t") return;
    throw error{
        errc::invalid_job,
        fmt::format("this user may not create {}, where the sink records its commits. Grant "
                    "it CREATE on the schema, or run `{}` and grant it SELECT, INSERT and "
                    "UPDATE on that table",
                    commits_, commits_definition())};
  }

  [[nodiscard]] std::string commits_definition() const {
    return fmt::format("CREATE TABLE IF NOT EXISTS {} (job text, sink text, target text, attempt "
                       "bigint NOT NULL, checkpoint bigint NOT NULL, written bigint NOT NULL, "
                       "PRIMARY KEY (job, sink, target))",
                       commits_);
  }

  /// In `sql`, {} is the table of commits, $1 to $3 are this sink's key there, and `more` follow.
  postgres_connection::table run_on_own_row(const std::string& sql,
                                            std::vector<std::string> more = {}) {
    more.insert(more.begin(), {context_.job_id, context_.name, table_.full_name()});
    return database_.run(fmt::format(fmt::runtime(sql), commits_), more);
  }

  std::optional<stored_progress> progress(const std::string& locking) {
    const auto found = run_on_own_row(
        "SELECT attempt, written FROM {} WHERE (job, sink, target) = ($1, $2, $3)" + locking);
    if (found.empty()) return std::nullopt;
    return stored_progress{std::stoull(found[0][0]), std::stoull(found[0][1])};
  }

  [[nodiscard]] bool is_written(stored_progress stored, const sink_transaction& transaction) const {
    const std::uint64_t end = transaction.first_row + transaction.rows;
    if (stored.written == end) return true;
    if (stored.written == transaction.first_row) return false;
    throw error{
        errc::incompatible_state,
        fmt::format("table '{}' has had {} rows from sink '{}', but the job's state accounts "
                    "for {}, so {} is from an earlier time. Restore a matching pair, or give "
                    "the sink a new name to go on with rows {}",
                    options_.table, stored.written, context_.name, end,
                    stored.written > end ? "the state" : "the database",
                    stored.written > end ? "repeated" : "missing")};
  }

  void refuse_earlier_output() {
    const auto earlier = run_on_own_row(
        "SELECT FROM {} WHERE job <> $1 AND (sink, target) = ($2, $3) AND written > 0");
    if (earlier.empty() || database_.run("SELECT FROM " + table_.full_name() + " LIMIT 1").empty())
      return;
    throw error{errc::incompatible_state,
                fmt::format("table '{}' holds rows that sink '{}' wrote with a state that is gone, "
                            "and this run would append them again. weir deletes no rows of yours: "
                            "empty the table, or give the sink a new name to keep them",
                            options_.table, context_.name)};
  }

  const postgres_options& options_;
  const connector_context& context_;
  postgres_connection database_;
  target_table table_;
  std::string commits_;
};

class table_committer final : public sink_committer {
public:
  table_committer(postgres_options options, change_layout layout, connector_context context)
      : options_{std::move(options)}, layout_{std::move(layout)}, context_{std::move(context)} {}

  void recover(const sink_transaction& restored) override { publish(restored); }

  void commit(const sink_transaction& transaction) override {
    if (transaction.rows > 0) publish(transaction);
  }

private:
  void publish(const sink_transaction& transaction) {
    try {
      if (!session_) session_.emplace(options_, layout_, context_);
      if (!taken_over_) session_->take_over(transaction);
      taken_over_ = true;
      session_->write(transaction);
    } catch (const error& cause) {
      session_.reset();
      if (cause.code() != errc::bad_input) throw;
      throw error{cause.code(), fmt::format("{}. Nothing of this checkpoint was written; alter "
                                            "table '{}' so that it takes the row, and run again",
                                            cause.what(), options_.table)};
    }
  }

  postgres_options options_;
  change_layout layout_;
  connector_context context_;
  std::optional<table_session> session_;
  bool taken_over_ = false;
};

class table_sink final : public keyed_sink {
public:
  table_sink(postgres_options options, change_layout layout)
      : options_{std::move(options)}, layout_{std::move(layout)} {}

  [[nodiscard]] bool local() const override { return false; }
  [[nodiscard]] const std::vector<std::string>& key() const override { return options_.key; }

  [[nodiscard]] std::shared_ptr<const sink_connector>
  fitted_to(const change_layout& layout) const override {
    return std::make_shared<table_sink>(options_, layout);
  }

  void verify(const connector_context& context, const sink_transaction& restored) const override {
    if (!restored.published && !restored.prepared.empty())
      throw rows_for_another_destination(context.name);
    try {
      table_session{options_, layout_, context}.verify(restored);
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable)
        throw error{cause.code(), fmt::format("sink '{}': {}", context.name, cause.what())};
      // The committer checks all this again once the database answers.
      context.warn(
          fmt::format("'{}': its table cannot be checked yet: {}", context.name, cause.what()));
    }
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<table_committer>(options_, layout_, context);
  }

private:
  postgres_options options_;
  change_layout layout_;
};

} // namespace

std::shared_ptr<const sink_connector> make_postgres_sink(postgres_options options) {
  check_postgres_url(options.url);
  if (options.table.empty()) throw error{errc::invalid_job, "PostgreSQL needs a 'table'"};
  return std::make_shared<table_sink>(std::move(options), change_layout{});
}

} // namespace weir
