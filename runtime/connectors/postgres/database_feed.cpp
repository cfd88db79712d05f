// A table's rows are its snapshot, and then the transactions that commit from that snapshot's place
// on. The first snapshot comes with the slot. Any later one, of a table that is new or that the log
// cannot describe, comes with a temporary slot, and begins by truncating what was read before. The
// other tables then follow the log up to its place, and only from there can a checkpoint be cut.
//
// A session shows its attempt and then looks for later ones, which show theirs and then end earlier
// ones. An attempt that wakes while its successor is not connected gets in, but does no harm: it
// confirms only durable checkpoints, and a slot that can be read is kept rather than made anew.

#include <weir/runtime/connectors/postgres/database_feed.hpp>

#include <weir/actors/contracts/fencing.hpp>
#include <weir/actors/messaging/backoff.hpp>

#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <thread>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace weir {
namespace {

using namespace std::chrono_literals;
using feed_clock = std::chrono::steady_clock;

constexpr std::size_t gathered_piece_bytes = std::size_t{128} << 10U;
constexpr duration feed_tick = 50ms;
constexpr duration answer_interval = 1s;
constexpr duration catalog_interval = 2s;

/// The server sends each change by itself. Waking for each would cost more than decoding it.
constexpr duration trickle_pause = 1ms;
constexpr std::size_t trickle_bytes = 4096;

/// Ends the thread, from wherever it is.
struct feed_closed {};

} // namespace

/// A connection whose waits the feed's destructor can cut short.
class database_feed::session {
public:
  session(database_feed& feed, bool for_replication)
      : connection{open_reading_session(feed.database_->options.url, for_replication)}, feed_{
                                                                                            &feed} {
    connection.run(feed.lock_.for_session());
    if (feed.lock_.has_later_holder(connection))
      throw taken_over(fmt::format("the replication slot of '{}'", feed.database_->tables[0].name));
    const std::lock_guard lock{feed.mutex_};
    if (feed.queues_.is_closed()) throw feed_closed{};
    // A copy, since libpq closes its own when it fails, and the number may then be another file's.
    socket_ = fcntl(PQsocket(connection.handle()), F_DUPFD_CLOEXEC, 0);
    feed.sockets_.insert(socket_);
  }

  session(const session&) = delete;
  session& operator=(const session&) = delete;

  ~session() {
    const std::lock_guard lock{feed_->mutex_};
    feed_->sockets_.erase(socket_);
    close(socket_);
  }

  postgres_connection connection;

private:
  database_feed* feed_;
  int socket_ = -1;
};

database_feed::database_feed(std::shared_ptr<const source_database> database,
                             connector_context context)
    : database_{std::move(database)}, context_{std::move(context)},
      queues_{database_->tables.size()}, stored_(database_->tables.size()) {}

database_feed::~database_feed() {
  queues_.close();
  // Time enough to tell the server of the last checkpoint.
  if (!thread_.valid() || thread_.wait_for(10 * feed_tick) == std::future_status::ready) return;
  {
    const std::lock_guard lock{mutex_};
    for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  }
  thread_.wait();
}

void database_feed::join(std::size_t table, std::optional<table_position> stored,
                         std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  stored_[table] = stored;
  queues_.wake_by(table, std::move(wake));
  if (++joined_ == stored_.size()) thread_ = std::async(std::launch::async, [this] { run(); });
}

void database_feed::confirm(const log_position& durable) {
  const std::lock_guard lock{mutex_};
  durable_ = durable;
}

log_place database_feed::confirmable() {
  const std::lock_guard lock{mutex_};
  if (durable_.slot_start != position_.slot_start) return 0;
  return std::min(durable_.next, decoder_->verified());
}

void database_feed::resume_from_checkpoint() {
  tables_.reserve(stored_.size());
  for (const std::optional<table_position>& stored : stored_) {
    const source_table& spec = database_->tables[tables_.size()];
    followed_table& added = tables_.emplace_back(spec, stored ? stored->rows : 0);
    column_digests_.push_back(spec.columns_digest());
    if (!stored) continue;
    added.shape = stored->shape;
    added.is_stale = stored->columns != column_digests_.back();
    if (std::exchange(needs_new_slot_, false)) position_ = stored->log;
    if (position_ != stored->log) loss_ = "its tables have been read from different databases";
  }
  decoder_.emplace(tables_, position_);
  confirm(position_);
  // So checkpoints go on even if the server is down.
  vetted_commit_ = position_.last_commit;
  pass_on();
}

void database_feed::run() {
  try {
    resume_from_checkpoint();
    while (!queues_.is_closed()) {
      try {
        connect_and_read();
      } catch (const error& cause) {
        if (cause.code() != errc::unavailable) throw;
        // Checkpoints and a clean stop do not wait for a catalog that cannot be read.
        vetted_commit_ = position_.last_commit;
        pass_on();
        queues_.report(cause);
        queues_.wait_until_closed(backoff(++failures_));
      }
    }
  } catch (const feed_closed&) {
    return;
  } catch (const error& cause) {
    queues_.report(cause);
  } catch (const std::exception& cause) {
    queues_.report(error{errc::io, fmt::format("reading PostgreSQL: {}", cause.what())});
  }
}

/// Returns when a table needs a snapshot.
void database_feed::connect_and_read() {
  session control{*this, false};
  replication_slot slot{control.connection, context_.job_id, database_->options.publication};
  const std::vector<catalog_table> found = slot.require_setup(database_->tables);
  const log_position server = slot.server_position();
  database_->claim(server);
  slot.take_over(lock_);
  if (!needs_new_slot_ && !loss_) loss_ = slot.gap_after(position_);
  if (loss_) lose_position(std::exchange(loss_, std::nullopt).value());
  if (goal_ == 0 || needs_new_slot_) goal_ = server.next;

  slot.publish(found);
  look_at_catalog(control.connection, slot);
  if (has_stale_table()) {
    take_snapshots(control.connection, slot);
    look_at_catalog(control.connection, slot);
  }
  if (!has_stale_table()) follow_log(control.connection, slot);
}

void database_feed::lose_position(const std::string& reason) {
  const std::string& name = database_->tables[0].name;
  if (!database_->options.reload_if_slot_lost) throw lost_slot_error(name, reason);
  context_.warn(fmt::format("'{}': {}; reading the database's tables again", name, reason));
  needs_new_slot_ = true;
  for (followed_table& table : tables_) table.is_stale = true;
}

void database_feed::look_at_catalog(postgres_connection& control, const replication_slot& slot) {
  for (followed_table& table : tables_) {
    table.catalog = catalog_table::look_up(control, table.spec->options.table, slot.publication());
    table.rows.describe(table.catalog);
    table.is_stale = table.is_stale || table.spec->shape_in(table.catalog) != table.shape;
  }
  vetted_commit_ = position_.last_commit;
}

void database_feed::take_snapshots(postgres_connection& control, replication_slot& slot) {
  queues_.report(std::nullopt);
  for (const auto& row : control.run("SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT "
                                     "NULL AND xact_start < now() - interval '10s'")) {
    context_.warn(fmt::format("'{}': the snapshot waits for the open transaction of PostgreSQL's "
                              "process {}",
                              database_->tables[0].name, row[0]));
  }
  const timestamp began{std::chrono::microseconds{
      std::stoll(control.run("SELECT (extract(epoch FROM now()) * 1000000)::bigint").at(0).at(0))}};
  const bool is_first = needs_new_slot_;
  log_position start = slot.server_position();
  {
    // The exported snapshot lasts as long as this session, and so does a temporary slot.
    session exporter{*this, true};
    const bool makes_slot = is_first && !(slot.confirmed() && slot.has_spare());
    if (makes_slot) slot.drop_slot();
    const auto made = exporter.connection.run(
        fmt::format("CREATE_REPLICATION_SLOT {} LOGICAL pgoutput EXPORT_SNAPSHOT",
                    makes_slot ? slot.name() : slot.snapshot_name() + " TEMPORARY"));
    start.next = parse_log_place(made.at(0).at(1));
    control.run(fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION "
                            "SNAPSHOT '{}'",
                            made[0].at(2)));
  }
  if (std::exchange(needs_new_slot_, false)) {
    start.slot_start = start.next;
    start.newest = position_.newest;
    position_ = start;
    decoder_->forget_transaction();
    for (followed_table& table : tables_) table.snapshot_at = 0;
  }

  std::vector<std::uint32_t> ids;
  for (const followed_table& table : tables_) {
    if (!table.is_stale) continue;
    control.run(fmt::format("SELECT FROM {} LIMIT 0", table.catalog.relations[0].name));
    for (const catalog_relation& each : table.catalog.relations) ids.push_back(each.id);
  }
  // They are locked now. One that was truncated or rewritten before would look empty.
  if (!control
           .run(fmt::format("SELECT 1 FROM pg_class WHERE oid IN ({}) AND relkind = 'r' AND "
                            "relfilenode IS DISTINCT FROM pg_relation_filenode(oid)",
                            fmt::join(ids, ", ")))
           .empty()) {
    throw error{errc::unavailable, "PostgreSQL: a table was rewritten as its snapshot began"};
  }

  for (followed_table& table : tables_) {
    if (!table.is_stale) continue;
    if (table.rows.rows_so_far() > 0) {
      context_.warn(fmt::format("'{}': reading the whole table again, since the log cannot bring "
                                "it up to date",
                                table.spec->name));
      table.rows.truncate(start_of_time);
    }
    for (table_copy copy{control, *table.spec, table.catalog}; copy.read_row(table.rows);) {
      if (table.rows.bytes() < gathered_piece_bytes) continue;
      pass_on();
      while (!queues_.wait_for_room(answer_interval)) continue;
      if (queues_.is_closed()) throw feed_closed{};
    }
    table.shape = table.spec->shape_in(table.catalog);
    table.snapshot_at = start.next;
    table.is_stale = false;
  }
  control.run("COMMIT");
  if (is_first) position_.newest = std::max(position_.newest, began);
}

void database_feed::follow_log(postgres_connection& control, replication_slot& slot) {
  const std::optional<log_place> confirmed = slot.confirmed();
  if (!confirmed || *confirmed > position_.next) return;
  confirmed_ = *confirmed;
  std::string publication;
  for (const char letter : quoted_identifier(slot.publication()))
    publication.append(letter == '\'' ? 2 : 1, letter);
  session stream{*this, true};
  copy_stream log{stream.connection};
  try {
    stream.connection.run(fmt::format(
        "START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names '{}')",
        slot.name(), log_place_text(decoder_->begin_session(confirmed_)), publication));
    // The server would skip without a word what someone else has just confirmed.
    if (slot.confirmed() != confirmed) return;
    queues_.report(std::nullopt);
    failures_ = 0;
    answer(log, true);

    for (auto looked_at = feed_clock::now(); !queues_.is_closed();) {
      answer(log, false);
      if (!queues_.wait_for_room(feed_tick)) continue;
      const std::size_t bytes = read_messages(log);
      if (decoder_->has_diverged()) {
        loss_ = "the server's log is not the one that it has read: the server was restored";
        return;
      }
      const bool holds_cut =
          queues_.is_cut_wanted() && is_settled() && vetted_commit_ != position_.last_commit;
      if (decoder_->has_met_stranger() || holds_cut ||
          feed_clock::now() - looked_at >= catalog_interval) {
        look_at_catalog(control, slot);
        looked_at = feed_clock::now();
      }
      if (has_stale_table() && !decoder_->is_in_transaction()) return;
      if (gathered_bytes() >= gathered_piece_bytes || (queues_.is_cut_wanted() && is_settled())) {
        pass_on();
        continue;
      }
      if (bytes > 0 && bytes < trickle_bytes) std::this_thread::sleep_for(trickle_pause);
      if (log.receive(0ms) && (bytes == 0 || bytes >= trickle_bytes || !has_caught_up_)) continue;
      pass_on();
      if (bytes == 0) log.receive(feed_tick);
    }
    answer(log, true);
  } catch (const error& cause) {
    // A slot that is invalidated, or a publication that is dropped, ends the stream with an error.
    if (cause.code() != errc::invalid_job) throw;
    loss_ = slot.gap_after(position_);
    if (loss_) return;
    slot.take_over(lock_);
    throw;
  }
}

/// Reads those that have been received, but stops where something is to be done.
std::size_t database_feed::read_messages(copy_stream& log) {
  constexpr std::size_t data_header_bytes = 24;
  std::size_t bytes = 0;
  while (bytes < gathered_piece_bytes && !decoder_->has_diverged()) {
    const std::span<char> next = log.next(false);
    if (log.has_ended()) throw error{errc::unavailable, "PostgreSQL has ended the replication"};
    if (next.empty()) break;
    bytes += next.size();
    message_reader message{{next.data(), next.size()}};
    if (message.letter() == 'w') {
      message.bytes(data_header_bytes);
      decoder_->on_message(message);
    } else {
      decoder_->on_progress(message.number<log_place>());
      message.bytes(sizeof(std::int64_t));
      if (message.letter() != 0) answer(log, true);
    }
    if (queues_.is_cut_wanted() && is_settled()) break;
  }
  return bytes;
}

/// A server that shuts down waits until its readers have flushed all, or, if they name no such
/// place, received it. A checkpoint may need that very server, so the place is named only once.
void database_feed::answer(copy_stream& log, bool is_asked) {
  const log_place durable = confirmable();
  const bool has_news = durable > confirmed_;
  if (!is_asked && !has_news && feed_clock::now() - answered_at_ < answer_interval) return;
  std::string message = "r";
  const log_place flushed = has_news ? durable : 0;
  for (const log_place place : {decoder_->verified(), flushed, flushed, log_place{0}}) {
    for (int shift = 56; shift >= 0; shift -= 8) message += static_cast<char>(place >> shift);
  }
  // The reply says how far the server has come, even through changes that are not published.
  message += static_cast<char>(is_asked ? 0 : 1);
  log.send(message);
  confirmed_ = std::max(confirmed_, durable);
  answered_at_ = feed_clock::now();
}

void database_feed::pass_on() {
  const bool settled = is_settled();
  has_caught_up_ = has_caught_up_ || (settled && goal_ != 0 && decoder_->verified() >= goal_);
  std::vector<table_piece> pieces;
  pieces.reserve(tables_.size());
  table_queues::positions positions;
  for (std::size_t index = 0; index < tables_.size(); ++index) {
    followed_table& table = tables_[index];
    const bool has_own_time = table.spec->rows.time_column.has_value();
    pieces.push_back({table.rows.take_rows(), table.rows.take_bad(),
                      has_own_time ? start_of_time : position_.newest, has_caught_up_});
    if (settled && vetted_commit_ == position_.last_commit)
      positions.push_back(
          {position_, table.rows.rows_so_far(), column_digests_[index], table.shape});
  }
  queues_.push(std::move(pieces), std::move(positions));
}

bool database_feed::has_stale_table() const {
  return std::ranges::any_of(tables_, &followed_table::is_stale);
}

bool database_feed::is_settled() const {
  return !loss_ && !decoder_->is_in_transaction() &&
         std::ranges::all_of(tables_, [&](const followed_table& table) {
           return !table.is_stale && table.snapshot_at <= position_.next;
         });
}

std::size_t database_feed::gathered_bytes() const {
  std::size_t bytes = 0;
  for (const followed_table& table : tables_) bytes += table.rows.bytes();
  return bytes;
}

} // namespace weir
