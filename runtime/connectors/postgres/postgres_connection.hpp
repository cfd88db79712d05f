#pragma once

#include <weir/serialization/base/bytes.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/row.hpp>

#include <functional>
#include <string>
#include <vector>

struct pg_conn;
struct pg_result;

namespace weir {

/// Throws `invalid_job`, without quoting any of `url`, unless libpq can read it.
void check_postgres_url(const std::string& url);

std::string quoted_identifier(std::string_view name);

/// Passes rows to its argument.
using row_supply = std::function<void(const std::function<void(row_view)>&)>;

/// One session. A failure is `unavailable` if trying again can help, `bad_input` if the server
/// rejects a value, and otherwise `invalid_job`. After the first, it must be replaced.
class postgres_connection {
public:
  using table = std::vector<std::vector<std::string>>;

  /// One that is `for_replication` takes the commands of logical replication, and no `values`.
  explicit postgres_connection(const std::string& url, bool for_replication = false);

  /// `values` stand for $1, $2 and so on. Without any, `sql` may be several statements.
  table run(const std::string& sql, const std::vector<std::string>& values = {});

  /// `target` is a table and its columns, in SQL.
  void copy(const std::string& target, const row_supply& rows);

  /// The SQLSTATE with which the latest statement has failed, or nothing.
  [[nodiscard]] const std::string& last_state() const { return last_state_; }

  /// For the messages of a `COPY` that `run` has begun.
  [[nodiscard]] pg_conn* handle() const { return session_.get(); }

  /// What went wrong with a result, or with null, with the session.
  [[nodiscard]] error failure(const pg_result* result) const;

private:
  struct closer {
    void operator()(pg_conn* session) const;
    void operator()(pg_result* result) const;
  };
  using result_ptr = std::unique_ptr<pg_result, closer>;

  void send_copy_data();

  std::unique_ptr<pg_conn, closer> session_;
  byte_buffer lines_;
  std::string last_state_;
};

} // namespace weir
