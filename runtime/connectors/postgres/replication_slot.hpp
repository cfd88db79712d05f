#pragma once

#include <weir/runtime/connectors/postgres/attempt_lock.hpp>
#include <weir/runtime/connectors/postgres/source_table.hpp>
#include <weir/runtime/connectors/postgres/table_position.hpp>

#include <optional>
#include <span>

namespace weir {

/// What one job has in one database: a replication slot, and a publication of the same name unless
/// the user names one. The session must outlive it.
class replication_slot {
public:
  replication_slot(postgres_connection& session, const std::string& job_id,
                   const std::string& publication);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& publication() const { return publication_; }

  /// The name of the temporary slot that gives a later snapshot its place in the log.
  [[nodiscard]] std::string snapshot_name() const { return name_ + "_copy"; }

  /// Has only the ids, and as `next` the end of the log.
  log_position server_position();

  /// Up to where it has been told that the log is read; nothing if it cannot be read.
  std::optional<log_place> confirmed();

  bool is_in_use();

  /// Whether the server can make one more slot.
  bool has_spare();

  /// Why the log cannot be read on from there, if it cannot.
  std::optional<std::string> gap_after(const log_position& stored);

  /// Looks the tables up, in their order. Throws `invalid_job` with all that is not set up.
  std::vector<catalog_table> require_setup(std::span<const source_table> tables);

  /// Has the job's own publication hold just these.
  void publish(std::span<const catalog_table> tables);

  /// Ends the sessions of earlier attempts, alive or not. Throws `unavailable` if the slot is still
  /// held then.
  void take_over(const attempt_lock& own);

  /// Both say whether there was one.
  bool drop_slot();
  bool drop_publication();

  /// Of other jobs' slots that nobody reads: each one's name, and the size of the log that it
  /// keeps.
  postgres_connection::table idle_slots();

private:
  void find_server_problems(std::vector<std::string>& into);
  void find_publication_problems(const catalog_table& table, std::vector<std::string>& into);

  postgres_connection* session_;
  std::string name_;
  std::string publication_;
};

/// What a job fails with that cannot read on, for that reason.
error lost_slot_error(const std::string& source, const std::string& reason);

} // namespace weir
