#pragma once

#include <weir/runtime/connectors/postgres/copy_stream.hpp>
#include <weir/runtime/connectors/postgres/log_decoder.hpp>
#include <weir/runtime/connectors/postgres/replication_slot.hpp>
#include <weir/runtime/connectors/postgres/table_queues.hpp>

#include <future>
#include <set>

namespace weir {

/// The tables that a job reads from one database.
struct source_database {
  /// Without a table.
  postgres_options options;
  std::vector<source_table> tables;

  /// Throws `invalid_job` if other tables of the job are in that database too.
  std::function<void(const log_position& server)> claim;
};

/// Reads a database for one attempt, on a thread of its own: a snapshot of each table that needs
/// one, and then the log. It connects again by itself, and goes on where it was.
class database_feed {
public:
  database_feed(std::shared_ptr<const source_database> database, connector_context context);
  ~database_feed();

  /// The reading begins once every table has joined.
  void join(std::size_t table, std::optional<table_position> stored, std::function<void()> wake);

  table_queues& queues() { return queues_; }

  /// A checkpoint at this place is durable, so the server may free its log before that.
  void confirm(const log_position& durable);

private:
  class session;

  void resume_from_checkpoint();
  void run();
  void connect_and_read();
  void lose_position(const std::string& reason);
  void look_at_catalog(postgres_connection& control, const replication_slot& slot);
  void take_snapshots(postgres_connection& control, replication_slot& slot);
  void follow_log(postgres_connection& control, replication_slot& slot);
  std::size_t read_messages(copy_stream& log);
  void answer(copy_stream& log, bool is_asked);
  void pass_on();

  log_place confirmable();
  [[nodiscard]] bool has_stale_table() const;
  [[nodiscard]] bool is_settled() const;
  [[nodiscard]] std::size_t gathered_bytes() const;

  std::shared_ptr<const source_database> database_;
  connector_context context_;
  attempt_lock lock_{context_.job_id, context_.attempt};
  table_queues queues_;

  /// Guards the next four.
  std::mutex mutex_;
  log_position durable_;
  std::vector<std::optional<table_position>> stored_;
  std::size_t joined_ = 0;
  std::set<int> sockets_;

  // Only the thread uses these.
  std::vector<followed_table> tables_;
  std::vector<std::uint64_t> column_digests_;
  log_position position_;
  std::optional<log_decoder> decoder_;
  bool needs_new_slot_ = true;
  std::optional<std::string> loss_;

  /// The catalog has been read since this commit. Behind a later one no checkpoint is cut, since
  /// that may have changed rows without the log.
  log_place vetted_commit_ = 0;

  /// The end of the log when it was first reached, and whether the rows passed on go that far.
  log_place goal_ = 0;
  bool has_caught_up_ = false;

  log_place confirmed_ = 0;
  std::chrono::steady_clock::time_point answered_at_;
  std::size_t failures_ = 0;

  std::future<void> thread_;
};

} // namespace weir
