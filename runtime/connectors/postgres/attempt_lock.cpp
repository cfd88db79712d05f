#include <weir/runtime/connectors/postgres/attempt_lock.hpp>

#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/core.h>

namespace weir {

attempt_lock::attempt_lock(const std::string& job_id, std::uint32_t attempt)
    : job_{static_cast<std::uint32_t>(lmdb::checksum_of(job_id))}, attempt_{attempt} {}

std::string attempt_lock::for_transaction() const {
  return fmt::format("SELECT pg_advisory_xact_lock_shared({}::oid::int, {}::oid::int)", job_,
                     attempt_);
}

std::string attempt_lock::for_session() const {
  return fmt::format("SELECT pg_advisory_lock_shared({}::oid::int, {}::oid::int)", job_, attempt_);
}

std::string attempt_lock::holders(char comparison) const {
  return fmt::format("FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock' AND "
                     "objsubid = 2 AND classid = {}::oid AND objid {} {}::oid AND database = "
                     "(SELECT oid FROM pg_database WHERE datname = current_database())",
                     job_, comparison, attempt_);
}

bool attempt_lock::has_later_holder(postgres_connection& database) const {
  return !database.run("SELECT pid " + holders('>')).empty();
}

bool attempt_lock::end_earlier_holders(postgres_connection& database) const {
  constexpr int most_looks = 100;
  for (int looks = 0; looks < most_looks; ++looks) {
    try {
      if (database.run("SELECT pg_terminate_backend(pid) " + holders('<')).empty()) return true;
    } catch (const error&) {
      if (database.last_state() != "42501") throw;
      return false;
    }
    database.run("SELECT pg_sleep(0.02)");
  }
  throw error{errc::unavailable, "PostgreSQL: a session of an earlier run does not end"};
}

} // namespace weir
