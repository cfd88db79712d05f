#pragma once

// A change is a record's signed count. A column says the same only where people read it: in what a
// source is given, and in what a sink writes.

#include <weir/serialization/rows/key.hpp>

#include <cstdint>
#include <optional>

namespace weir {

/// What a stream's records say.
enum class change_mode : std::uint8_t {
  /// Each adds its row for good.
  appends,
  /// Each replaces the row with its key, or with a negative count deletes it. The newest by event
  /// time wins, in whatever order they come, and only the key of a deletion means anything.
  upserts,
  /// Each adds `count` copies of its row, or takes back as many that were added before.
  retracts,
};

/// The marks that a sink adds to rows that have none: `+` or `-`, and whether an upsert deletes.
inline constexpr const char* op_column = "_op";
inline constexpr const char* deleted_column = "__deleted";

/// A stream of changes to a table, rather than of events.
struct changelog_info {
  /// The primary key of upserts. Empty if rows are added and taken back whole.
  key_columns key = {};

  /// The boolean column that marks a deletion, in a source's input and in a sink's output.
  std::optional<std::size_t> deleted = {};

  /// The column behind a C++ record's member `retracts`. It holds `+` until the marks are made, so
  /// that a row which is taken back equals the one that was added.
  std::optional<std::size_t> op = {};

  /// Upserts may delete, even if no column says so.
  bool deletes = false;

  /// Some deletions stand for rows that failed a filter, whose keys may never have had a row.
  bool filtered = false;

  /// The rows are those of a database's log, and end with the cells of `log_entry`.
  bool is_log = false;

  [[nodiscard]] bool may_remove_rows() const { return key.empty() || deleted || deletes; }
};

} // namespace weir
