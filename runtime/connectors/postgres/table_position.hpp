#pragma once

#include <weir/serialization/base/time.hpp>

#include <cstdint>
#include <string>

namespace weir {

/// A place in PostgreSQL's write-ahead log.
using log_place = std::uint64_t;

/// As PostgreSQL spells it, such as `1A/2B3C4D`.
std::string log_place_text(log_place place);
log_place parse_log_place(const std::string& text);

/// How far a database's log has been read. In a checkpoint, all its tables have the same.
struct log_position {
  /// The ids of the cluster, and of the database and the publication in it.
  std::uint64_t system = 0;
  std::uint32_t database = 0;
  std::uint32_t publication = 0;

  /// The transactions that commit before this place have been read, and no others.
  log_place next = 0;

  /// Where and when the last of them committed, by which a server with another past is known.
  log_place last_commit = 0;
  std::int64_t last_commit_time = 0;

  /// The latest time of any commit. The log's own times can fall a little.
  timestamp newest = start_of_time;

  /// Of the snapshot of all tables that the reading began with. A position that follows an earlier
  /// one says nothing of the slot as it is now.
  log_place slot_start = 0;

  bool operator==(const log_position&) const = default;
};

struct table_position {
  log_position log;

  /// How many the source has yielded, which ranks the next.
  std::uint64_t rows = 0;

  /// The two digests of `source_table`, as they were at its snapshot.
  std::uint64_t columns = 0;
  std::uint64_t shape = 0;

  [[nodiscard]] std::string encode() const;
  static table_position decode(const std::string& message);
};

} // namespace weir
