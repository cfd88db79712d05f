#pragma once

#include <weir/runtime/connectors/postgres/table_position.hpp>
#include <weir/runtime/connectors/postgres/table_rows.hpp>

#include <unordered_map>

namespace weir {

/// Reads the numbers and strings of one message of PostgreSQL's protocol.
class message_reader {
public:
  explicit message_reader(std::string_view message) : rest_{message} {}

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) [[unlikely]]
      throw error{errc::io, "PostgreSQL has sent a message that ends too early"};
    const std::string_view first{rest_.data(), count};
    rest_.remove_prefix(count);
    return first;
  }

  template <class Number>
  Number number() {
    std::uint64_t value = 0;
    for (const char byte : bytes(sizeof(Number)))
      value = value << 8U | static_cast<unsigned char>(byte);
    return static_cast<Number>(value);
  }

  char letter() { return bytes(1)[0]; }

  std::string_view string() {
    const std::string_view found = bytes(rest_.find('\0'));
    rest_.remove_prefix(1);
    return found;
  }

private:
  std::string_view rest_;
};

/// A table, as far as it has been read.
struct followed_table {
  followed_table(const source_table& source, std::uint64_t rows_so_far)
      : spec{&source}, rows{source, rows_so_far} {}

  const source_table* spec;
  table_rows rows;
  catalog_table catalog;

  /// `source_table::shape_in` at its snapshot.
  std::uint64_t shape = 0;

  /// Its snapshot has the transactions that commit before this place.
  log_place snapshot_at = 0;

  /// The log cannot bring its rows up to date, so it needs a snapshot.
  bool is_stale = true;
};

/// Turns the messages of `pgoutput`, protocol 1, into the tables' rows, and keeps the position.
class log_decoder {
public:
  /// Both must outlive it.
  log_decoder(std::span<followed_table> tables, log_position& position)
      : tables_{tables}, position_{&position} {}

  /// Begins a session, and returns where the server is to start. That is as early as the slot
  /// allows, up to the last transaction that was read, so that the server's past can be compared.
  log_place begin_session(log_place confirmed);

  void on_message(message_reader message);

  /// The server has sent all that commits before this place.
  void on_progress(log_place sent);

  /// The position has been set anew, so a transaction that was read in part does not go on.
  void forget_transaction();

  /// Also after a session has broken off within one.
  [[nodiscard]] bool is_in_transaction() const { return open_commit_ != 0; }

  /// Up to where this session has shown that the server's log is the one that was read.
  [[nodiscard]] log_place verified() const { return verified_; }
  [[nodiscard]] bool has_diverged() const { return has_diverged_; }

  /// Whether the log has named a table that is not known, since the last call.
  bool has_met_stranger() { return std::exchange(has_met_stranger_, false); }

private:
  /// How a relation's columns make the rows of one of the tables.
  struct route {
    followed_table* table;
    /// For each of the job's columns, its place among the relation's.
    std::vector<std::size_t> places;
    /// The relation is not as the table's snapshot found it.
    bool differs = false;
  };

  void on_begin(message_reader& message);
  void on_commit(message_reader& message);
  void on_relation(message_reader& message);
  void on_change(char kind, message_reader& message);
  void on_truncate(message_reader& message);
  bool is_repeated();
  bool takes_change(const route& to) const;

  std::span<followed_table> tables_;
  log_position* position_;
  std::unordered_map<std::uint32_t, std::vector<route>> routes_;

  log_place verified_ = 0;
  bool expects_last_commit_ = false;
  bool has_diverged_ = false;
  bool has_met_stranger_ = false;

  /// The transaction that the server is sending has been read before.
  bool is_replay_ = false;

  /// Of the transaction that has been begun: its commit, how many of its changes have been read,
  /// and how many this session has sent.
  log_place open_commit_ = 0;
  std::int64_t open_commit_time_ = 0;
  std::uint64_t changes_read_ = 0;
  std::uint64_t changes_sent_ = 0;

  std::vector<sent_value> old_values_;
  std::vector<sent_value> new_values_;
  sent_row old_row_;
  sent_row new_row_;
};

} // namespace weir
