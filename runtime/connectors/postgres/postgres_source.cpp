#include <weir/runtime/connectors/postgres/postgres_source.hpp>

#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/runtime/connectors/postgres/database_feed.hpp>

#include <fmt/core.h>

#include <map>

namespace weir {
namespace {

/// Has the one partition, whose name is fixed so that the table's may change.
class table_source_reader final : public source_reader {
public:
  using opener =
      std::function<std::unique_ptr<partition_reader>(const std::optional<std::string>&)>;

  explicit table_source_reader(opener open) : open_{std::move(open)} {}

  std::vector<partition> partitions() override { return {{"table"}}; }

  std::unique_ptr<partition_reader> open(const partition& /*which*/,
                                         const std::optional<std::string>& position) override {
    return open_(position);
  }

private:
  opener open_;
};

/// Takes one table's rows out of its queue.
class queued_table_reader final : public transactional_reader {
public:
  queued_table_reader(std::shared_ptr<database_feed> feed, std::size_t table, std::string label,
                      std::function<void()> wake)
      : feed_{std::move(feed)}, table_{table}, label_{std::move(label)}, wake_{std::move(wake)} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    constexpr std::size_t most_bytes = std::size_t{1} << 20U;
    into.unfinished = !has_caught_up_;
    for (std::size_t rows = 0; rows < most_rows && into.rows.byte_size() < most_bytes;) {
      if (!piece_ && !take_piece()) return rows > 0 ? read_status::more : wait();
      table_piece& piece = piece_.value();
      for (; rows < most_rows && bad_taken_ < piece.bad.size(); ++rows)
        into.bad.push_back(std::move(piece.bad[bad_taken_++]));
      for (; rows < most_rows && rows_taken_ < piece.rows.records.size(); ++rows)
        into.rows.add(piece.rows.records[rows_taken_++]);
      if (bad_taken_ < piece.bad.size() || rows_taken_ < piece.rows.records.size()) break;
      into.watermark = piece.watermark;
      const bool catches_up = piece.has_caught_up && !std::exchange(has_caught_up_, true);
      piece_.reset();
      if (!catches_up) continue;
      // A busy table's queue may never be empty.
      into.unfinished = false;
      wake_();
      return read_status::waiting;
    }
    return read_status::more;
  }

  bool reach_cut(std::uint64_t checkpoint) override {
    feed_->queues().ask_for_cut(checkpoint);
    const auto reached = piece_ ? std::nullopt : feed_->queues().pass_cut(table_, checkpoint);
    if (reached) cut_ = *reached;
    return reached.has_value();
  }

  std::string position() override { return cut_.encode(); }

  void committed(const std::string& position) override {
    feed_->confirm(table_position::decode(position).log);
  }

  [[nodiscard]] std::string label() const override { return label_; }

private:
  bool take_piece() {
    piece_ = feed_->queues().take(table_);
    rows_taken_ = bad_taken_ = 0;
    return piece_.has_value();
  }

  read_status wait() {
    const std::optional<error> trouble = feed_->queues().trouble();
    const bool was_troubled = std::exchange(is_troubled_, trouble.has_value());
    if (!trouble) return read_status::waiting;
    // A waiting partition is not read in every turn, and a turn without an error ends the trouble.
    if (!was_troubled) return read_status::more;
    throw error{*trouble};
  }

  std::shared_ptr<database_feed> feed_;
  std::size_t table_;
  std::string label_;
  std::function<void()> wake_;

  std::optional<table_piece> piece_;
  std::size_t rows_taken_ = 0;
  std::size_t bad_taken_ = 0;
  table_position cut_;
  bool has_caught_up_ = false;
  bool is_troubled_ = false;
};

class sampled_table_reader final : public partition_reader {
public:
  explicit sampled_table_reader(source_table table)
      : table_{std::move(table)}, session_{open_reading_session(table_.options.url)},
        found_{catalog_table::look_up(session_, table_.options.table)}, rows_{table_, 0},
        copy_{session_, table_, found_} {
    rows_.describe(found_);
  }

  read_status read(read_result& into, std::size_t /*most_rows*/) override {
    if (!copy_.read_row(rows_)) return read_status::ended;
    const batch made = rows_.take_rows();
    for (const record& each : made.records) into.rows.add(each);
    into.bad = rows_.take_bad();
    return read_status::more;
  }

  std::string position() override { return {}; }

private:
  source_table table_;
  postgres_connection session_;
  catalog_table found_;
  table_rows rows_;
  table_copy copy_;
};

class sampled_table final : public source_connector {
public:
  explicit sampled_table(source_table table) : table_{std::move(table)} {}

  [[nodiscard]] bool endless() const override { return false; }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& /*context*/,
       std::span<const partition_position> /*stored*/) const override {
    return std::make_unique<table_source_reader>(
        [table = table_](const std::optional<std::string>& /*position*/) {
          return std::make_unique<sampled_table_reader>(table);
        });
  }

private:
  source_table table_;
};

/// What the sources of one database share.
class shared_database {
public:
  const std::shared_ptr<source_database> read = std::make_shared<source_database>();

  std::shared_ptr<database_feed> feed_for(const connector_context& context) {
    const std::lock_guard lock{mutex_};
    std::erase_if(feeds_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<database_feed> feed = feeds_[context.attempt].lock();
    if (!feed) feeds_[context.attempt] = feed = std::make_shared<database_feed>(read, context);
    return feed;
  }

private:
  std::mutex mutex_;
  std::map<std::uint32_t, std::weak_ptr<database_feed>> feeds_;
};

/// Only the server can tell that two urls lead to one database, whose slot they would fight over.
class database_claims {
public:
  void claim(const log_position& server, const std::string& source) {
    const std::lock_guard lock{mutex_};
    const std::string& first =
        sources_.try_emplace({server.system, server.database}, source).first->second;
    if (first == source) return;
    throw error{errc::invalid_job,
                fmt::format("'{}' and '{}' read one database, and so share a replication slot; "
                            "give them the same url",
                            first, source)};
  }

private:
  std::mutex mutex_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::string> sources_;
};

class postgres_source final : public transactional_source {
public:
  /// Without a database it only stands in a logical plan.
  explicit postgres_source(source_table table, std::shared_ptr<shared_database> database = nullptr,
                           std::size_t place = 0)
      : table_{std::move(table)}, database_{std::move(database)}, place_{place} {}

  [[nodiscard]] bool endless() const override { return true; }
  [[nodiscard]] bool wakes() const override { return true; }
  [[nodiscard]] bool local() const override { return false; }
  [[nodiscard]] const void* shared_log() const override { return database_.get(); }

  [[nodiscard]] group joined(const group& all) const override {
    const auto claims = std::make_shared<database_claims>();
    std::map<std::string, std::shared_ptr<shared_database>> by_url;
    group made;
    for (const auto& each : all) {
      const source_table& table = dynamic_cast<const postgres_source&>(*each).table_;
      std::shared_ptr<shared_database>& database = by_url[table.options.url];
      if (!database) {
        database = std::make_shared<shared_database>();
        database->read->options.url = table.options.url;
        database->read->claim = [claims, name = table.name](const log_position& server) {
          claims->claim(server, name);
        };
      }
      made.push_back(
          std::make_shared<postgres_source>(table, database, database->read->tables.size()));
      add_table(table, *database->read);
    }
    return made;
  }

  void check(const connector_context& context) const override {
    if (place_ != 0) return;
    try {
      postgres_connection session = open_reading_session(table_.options.url);
      replication_slot slot{session, context.job_id, database().options.publication};
      slot.require_setup(database().tables);
      database().claim(slot.server_position());
      for (const auto& idle : slot.idle_slots()) {
        context.warn(fmt::format(
            "nobody reads the replication slot {0}, for which PostgreSQL keeps {1} of log. If its "
            "job is gone: SELECT pg_drop_replication_slot('{0}'); DROP PUBLICATION IF EXISTS {0}",
            idle[0], idle[1]));
      }
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable) throw;
      context.warn(fmt::format("'{}' cannot be checked for now: {}", context.name, cause.what()));
    }
  }

  bool verify(const connector_context& context,
              std::span<const partition_position> stored) const override {
    if (stored.empty()) return true;
    const log_position position = table_position::decode(stored[0].position).log;
    if (database().options.reload_if_slot_lost) return true;
    try {
      postgres_connection session = open_reading_session(table_.options.url);
      replication_slot slot{session, context.job_id, database().options.publication};
      if (const auto reason = slot.gap_after(position)) {
        // While the job runs, as it may during a check, its slot passes any stored position.
        if (!slot.is_in_use()) throw lost_slot_error(context.name, *reason);
      }
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable) throw;
    }
    return true;
  }

  [[nodiscard]] std::string discard(const connector_context& context) const override {
    if (place_ != 0) return {};
    postgres_connection session = open_reading_session(table_.options.url);
    replication_slot slot{session, context.job_id, {}};
    slot.take_over({context.job_id, UINT32_MAX});
    const bool had_slot = slot.drop_slot();
    if (slot.drop_publication())
      return (had_slot ? "the replication slot and publication " : "the publication ") +
             slot.name();
    return had_slot ? "the replication slot " + slot.name() : "";
  }

  [[nodiscard]] std::shared_ptr<const source_connector> sample() const override {
    return std::make_shared<sampled_table>(table_);
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> /*stored*/) const override {
    WEIR_ASSERT(database_ != nullptr);
    return std::make_unique<table_source_reader>(
        [feed = database_->feed_for(context), place = place_, label = table_.options.table,
         wake = context.wake](const std::optional<std::string>& position) {
          std::optional<table_position> stored;
          if (position) stored = table_position::decode(*position);
          feed->join(place, stored, wake);
          return std::make_unique<queued_table_reader>(feed, place, label, wake);
        });
  }

private:
  static void add_table(const source_table& table, source_database& to) {
    postgres_options& shared = to.options;
    const std::string& publication = table.options.publication;
    if (shared.publication.empty()) shared.publication = publication;
    if (!publication.empty() && publication != shared.publication) {
      throw error{errc::invalid_job,
                  fmt::format("'{}': the tables of one database share a publication, and another "
                              "of them names '{}'",
                              table.name, shared.publication)};
    }
    shared.reload_if_slot_lost = shared.reload_if_slot_lost || table.options.reload_if_slot_lost;
    to.tables.push_back(table);
  }

  [[nodiscard]] const source_database& database() const { return *database_->read; }

  source_table table_;
  std::shared_ptr<shared_database> database_;
  std::size_t place_;
};

} // namespace

std::shared_ptr<const source_connector>
make_postgres_source(std::string name, postgres_options options, row_format rows) {
  check_postgres_url(options.url);
  if (options.table.empty()) throw error{errc::invalid_job, "'" + name + "': it needs a table"};
  WEIR_ASSERT(rows.is_log && rows.deleted && !rows.key.empty());
  const time_parser checked{rows.times};
  return std::make_shared<postgres_source>(
      source_table{std::move(name), std::move(options), std::move(rows)});
}

std::pair<schema, std::vector<std::string>>
describe_postgres_table(const postgres_options& options) {
  check_postgres_url(options.url);
  postgres_connection session = open_reading_session(options.url);
  const catalog_table found = catalog_table::look_up(session, options.table);
  schema columns;
  columns.reserve(found.columns.size());
  for (const catalog_column& each : found.columns) columns.push_back({each.name, each.type});
  return {std::move(columns), found.relations[0].key};
}

} // namespace weir
