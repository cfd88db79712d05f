#pragma once

#include <weir/runtime/connectors/postgres/postgres_connection.hpp>

#include <cstdint>
#include <string>

namespace weir {

/// A shared advisory lock that keeps nobody out, but shows in `pg_locks` which sessions of a
/// database work for which attempt of a job. A frozen attempt keeps its rows locked and its slot
/// busy until a later one finds its sessions in this way and ends them.
class attempt_lock {
public:
  attempt_lock(const std::string& job_id, std::uint32_t attempt);

  /// Statements that take it. The first suits a pool, where a session has other users in between.
  [[nodiscard]] std::string for_transaction() const;
  [[nodiscard]] std::string for_session() const;

  [[nodiscard]] bool has_later_holder(postgres_connection& database) const;

  /// Outside a transaction: ends the sessions of earlier attempts, and waits until they are gone.
  /// Returns false if this user may not.
  bool end_earlier_holders(postgres_connection& database) const;

private:
  /// The query's FROM and WHERE, for holders whose attempt compares so with this one.
  [[nodiscard]] std::string holders(char comparison) const;

  std::uint32_t job_;
  std::uint32_t attempt_;
};

} // namespace weir
