#pragma once

// Each sink has a row in the table `weir_commits`, beside its own table: the newest attempt, and
// how many rows it has written. A transaction's rows and that count commit together, under the
// row's lock. So a replay finds its rows counted and is skipped. Every statement that takes that
// lock fails on the server if the row has a later attempt, which also frees the lock at once, even
// if the client is frozen. A sink with several connections has such a row for each of them as well.

#include <weir/runtime/connectors/postgres/postgres_options.hpp>
#include <weir/runtime/connectors/postgres/table_shape.hpp>

namespace weir {

/// The share of a transaction's rows that one of several connections writes.
struct table_lane {
  std::size_t index = 0;
  std::size_t count = 1;

  [[nodiscard]] bool has(std::uint64_t number) const { return number / 1024 % count == index; }
};

class commit_record {
public:
  /// The options and the context must outlive it.
  commit_record(const postgres_options& options, const connector_context& context,
                const table_shape& table);

  /// Alters nothing.
  void verify(postgres_connection& database, const sink_transaction& restored) const;

  void refuse_if_taken_over(postgres_connection& database) const;

  // The others are for inside a transaction.

  /// Fences off earlier attempts.
  void take_over(postgres_connection& database, const sink_transaction& restored) const;

  /// Locks the sink's row. Returns false if the transaction has been written.
  bool begin(postgres_connection& database, const sink_transaction& transaction) const;
  void finish(postgres_connection& database, const sink_transaction& transaction) const;

  /// Those that have committed their share. Waits for any that is still at work.
  std::vector<table_lane> finished_lanes(postgres_connection& database,
                                         const sink_transaction& transaction) const;

  /// Locks the lane's row, and has it say that its share is written.
  void finish(postgres_connection& database, const sink_transaction& transaction,
              table_lane lane) const;

private:
  /// In `sql`, {0} is the table of commits, $1 to $3 are this sink's key there, and `more` follow.
  /// {1} is this attempt's number, or fails if the row called `stored` has a later one.
  postgres_connection::table run(postgres_connection& database, const std::string& sql,
                                 std::vector<std::string> more = {}) const;
  std::optional<std::uint64_t> written(postgres_connection& database) const;
  [[nodiscard]] bool is_written(std::uint64_t stored, const sink_transaction& transaction) const;
  [[nodiscard]] std::string definition() const;
  bool exists(postgres_connection& database) const;
  void require_rights(postgres_connection& database, bool is_there) const;
  void refuse_earlier_output(postgres_connection& database) const;

  const postgres_options& options_;
  const connector_context& context_;
  std::string schema_;
  std::string table_;
  std::string commits_;
};

} // namespace weir
