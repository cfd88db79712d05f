#include <weir/runtime/connectors/postgres/postgres_sink.hpp>

#include <weir/runtime/connectors/postgres/attempt_lock.hpp>
#include <weir/runtime/connectors/postgres/commit_record.hpp>
#include <weir/runtime/connectors/postgres/table_check.hpp>
#include <weir/runtime/connectors/postgres/table_writer.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <future>

namespace weir {
namespace {

constexpr std::size_t most_table_connections = 64;

/// A smaller transaction is not worth more than one connection.
constexpr std::uint64_t least_rows_for_lanes = 8192;

/// A commit must be durable when it is reported, a frozen run must not keep its lock, and values
/// must mean the same on every server. None of it outlasts the transaction, as pools require.
constexpr const char* begin_sink_transaction =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '10s'; "
    "SET LOCAL idle_in_transaction_session_timeout = '5min'; SET LOCAL jit = off; "
    "SET LOCAL IntervalStyle = postgres; SET LOCAL array_nulls = on; "
    "SET LOCAL extra_float_digits = 3; "
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'";

class table_session {
public:
  table_session(const postgres_options& options, const change_layout& layout,
                const connector_context& context, known_table& known)
      : options_{options}, layout_{layout}, context_{context}, known_{known}, database_{
                                                                                  options.url} {
    // The url may have asked for any server, and what a standby says may be out of date.
    const auto settings = database_.run(
        "SELECT pg_is_in_recovery(), bool_or(name = 'TimeZone'), bool_or(name = 'DateStyle') "
        "FROM pg_settings WHERE source = 'client'");
    if (settings[0][0] == "t")
      throw error{errc::unavailable, "PostgreSQL: the server is a standby, and takes no rows"};
    if (settings[0][1] != "t") begin_ += "; SET LOCAL TimeZone = 'UTC'";
    begin_ += "; " + lock_.for_transaction();
    orders_dates_ = settings[0][2] == "t";
    describe_table();
    record_.emplace(options, context, *shape_);
  }

  /// Alters nothing.
  void verify(const sink_transaction& restored) {
    target_table table = table_on(database_);
    table.check_rights(options_.table);
    if (options_.connections > 1 && !table.only_appends()) {
      throw error{errc::invalid_job,
                  fmt::format("table '{}' is kept equal to a view, which takes one transaction; "
                              "leave out `connections`",
                              options_.table)};
    }
    record().verify(database_, restored);
  }

  void end_earlier_transactions() {
    if (lock_.end_earlier_holders(database_)) return;
    context_.warn(fmt::format("'{}': an earlier run has a transaction open that this user may not "
                              "end; run the job as one user, or GRANT pg_signal_backend to it",
                              context_.name));
  }

  void take_over(const sink_transaction& restored) {
    try {
      verify(restored);
    } catch (const error& cause) {
      if (cause.code() == errc::incompatible_state) record().refuse_if_taken_over(database_);
      throw;
    }
    // An earlier attempt may have begun another transaction just now, which the next try ends.
    database_.run(begin_ + "; SET LOCAL lock_timeout = '1s'");
    record().take_over(database_, restored);
    database_.run("COMMIT");
  }

  void write(const sink_transaction& transaction) {
    try {
      return write(transaction, false);
    } catch (const error& cause) {
      if (cause.code() != errc::bad_input) throw;
    }
    database_.run("ROLLBACK");
    write(transaction, true);
  }

private:
  void write(const sink_transaction& transaction, bool with_care) {
    database_.run(begin_);
    if (record().begin(database_, transaction)) {
      // Planning takes the lock under which the table cannot be altered any more.
      database_.run("EXPLAIN INSERT INTO " + shape_->full_name + " DEFAULT VALUES");
      describe_table();
      target_table table = table_on(database_);
      std::vector<table_lane> done;
      if (table.only_appends()) done = record().finished_lanes(database_, transaction);
      const row_selection is_left = [&](std::uint64_t number) {
        return std::ranges::none_of(done, [&](const table_lane& each) { return each.has(number); });
      };
      if (with_care) {
        write_with_care(database_, table, *shape_, layout_, transaction, is_left);
      } else if (!done.empty() || !table.only_appends() || !write_in_lanes(transaction)) {
        write_at_once(table, *shape_, layout_, transaction, is_left);
      }
      record().finish(database_, transaction);
    }
    database_.run("COMMIT");
  }

  /// None commits before all have written. Returns false if one connection has to do it after all.
  bool write_in_lanes(const sink_transaction& transaction) {
    if (options_.connections < 2 || transaction.rows < least_rows_for_lanes) return false;
    lanes_.resize(options_.connections);
    try {
      in_every_lane([&](table_lane lane) { write_share(transaction, lane); });
    } catch (const error& cause) {
      lanes_.clear();
      if (cause.code() == errc::incompatible_state) throw;
      if (cause.code() != errc::bad_input && !std::exchange(warned_of_lanes_, true)) {
        context_.warn(fmt::format("'{}': {}; writing these rows on one connection", context_.name,
                                  cause.what()));
      }
      return false;
    }
    in_every_lane([&](table_lane lane) { lanes_[lane.index]->run("COMMIT"); });
    return true;
  }

  void in_every_lane(const std::function<void(table_lane)>& work) {
    std::vector<std::future<void>> outcomes;
    outcomes.reserve(lanes_.size());
    for (std::size_t index = 0; index < lanes_.size(); ++index)
      outcomes.push_back(std::async(std::launch::async, work, table_lane{index, lanes_.size()}));
    for (std::future<void>& each : outcomes) each.get();
  }

  void write_share(const sink_transaction& transaction, table_lane lane) {
    std::unique_ptr<postgres_connection>& database = lanes_[lane.index];
    if (!database) database = std::make_unique<postgres_connection>(options_.url);
    // It may be waiting for another lane, which does not commit before it.
    database->run(begin_ + "; SET LOCAL lock_timeout = '1s'; SET CONSTRAINTS ALL IMMEDIATE");
    record().finish(*database, transaction, lane);
    target_table table = table_on(*database);
    write_at_once(table, *shape_, layout_, sink_transaction{transaction},
                  [&](std::uint64_t number) { return lane.has(number); });
  }

  void describe_table() {
    shape_ = std::make_shared<table_shape>(database_, options_.table, layout_);
    known_.set({shape_, orders_dates_});
  }

  target_table table_on(postgres_connection& database) const {
    return {database, *shape_, layout_, orders_dates_};
  }

  [[nodiscard]] const commit_record& record() const { return record_.value(); }

  const postgres_options& options_;
  const change_layout& layout_;
  const connector_context& context_;
  known_table& known_;
  postgres_connection database_;
  attempt_lock lock_{context_.job_id, context_.attempt};
  std::string begin_ = begin_sink_transaction;
  bool orders_dates_ = false;
  std::shared_ptr<const table_shape> shape_;
  std::optional<commit_record> record_;
  std::vector<std::unique_ptr<postgres_connection>> lanes_;
  bool warned_of_lanes_ = false;
};

class table_committer final : public sink_committer {
public:
  table_committer(postgres_options options, change_layout layout, connector_context context,
                  std::shared_ptr<known_table> known)
      : options_{std::move(options)}, layout_{std::move(layout)}, context_{std::move(context)},
        known_{std::move(known)} {}

  void recover(const sink_transaction& restored) override { publish(restored); }

  void commit(const sink_transaction& transaction) override {
    if (transaction.rows > 0) publish(transaction);
  }

private:
  void publish(const sink_transaction& transaction) {
    try {
      if (!session_)
        session_.emplace(options_, layout_, context_, *known_).end_earlier_transactions();
      if (!taken_over_) session_->take_over(transaction);
      taken_over_ = true;
      session_->write(transaction);
    } catch (const error&) {
      session_.reset();
      throw;
    }
  }

  postgres_options options_;
  change_layout layout_;
  connector_context context_;
  std::shared_ptr<known_table> known_;
  std::optional<table_session> session_;
  bool taken_over_ = false;
};

class table_sink final : public keyed_sink {
public:
  table_sink(postgres_options options, change_layout layout)
      : options_{std::move(options)}, layout_{std::move(layout)} {}

  [[nodiscard]] bool local() const override { return false; }
  [[nodiscard]] bool fences() const override { return true; }
  [[nodiscard]] const std::vector<std::string>& key() const override { return options_.key; }
  [[nodiscard]] key_columns replaces_by() const override { return layout_.key_in_stream(); }

  [[nodiscard]] std::shared_ptr<const sink_connector>
  fitted_to(const change_layout& layout) const override {
    return std::make_shared<table_sink>(options_, layout);
  }

  void verify(const connector_context& context, const sink_transaction& restored) const override {
    if (!restored.published && !restored.prepared.empty())
      throw rows_for_another_destination(context.name);
    try {
      table_session{options_, layout_, context, *known_}.verify(restored);
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable)
        throw error{cause.code(), fmt::format("sink '{}': {}", context.name, cause.what())};
      // The committer checks all this again once the database answers.
      context.warn(
          fmt::format("'{}': its table cannot be checked yet: {}", context.name, cause.what()));
    }
  }

  [[nodiscard]] row_check open_check(const connector_context& context) const override {
    return make_table_check(options_, layout_, known_, context);
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<table_committer>(options_, layout_, context, known_);
  }

private:
  postgres_options options_;
  change_layout layout_;
  std::shared_ptr<known_table> known_ = std::make_shared<known_table>();
};

} // namespace

std::shared_ptr<const sink_connector> make_postgres_sink(postgres_options options) {
  check_postgres_url(options.url);
  if (options.table.empty()) throw error{errc::invalid_job, "PostgreSQL needs a 'table'"};
  if (options.connections == 0 || options.connections > most_table_connections) {
    throw error{errc::invalid_job,
                fmt::format("'connections' must be from 1 to {}", most_table_connections)};
  }
  if (options.connections > 1 && !options.key.empty()) {
    throw error{errc::invalid_job, "changes by key take one transaction; leave out 'connections'"};
  }
  return std::make_shared<table_sink>(std::move(options), change_layout{});
}

} // namespace weir
