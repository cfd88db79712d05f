#pragma once

#include <weir/serialization/json/debezium_values.hpp>
#include <weir/serialization/json/json_fields.hpp>
#include <weir/serialization/rows/log_entry.hpp>
#include <weir/serialization/text/row_converter.hpp>

namespace weir {

/// Makes rows of Debezium's change events, with or without their schema.
///
/// The row is `after`, or for a deletion `before`; the column `row_format::deleted` says which, and
/// columns called `ts_ms` or `source.NAME` fall back on the event's own fields. Snapshot rows, and
/// changes that have no time, are at `start_of_time`. Others are at their time column, or else at
/// `source.ts_ms`; a deletion is at the later of the two, since its time column is that of the row
/// which it deletes. In a `row_format::is_log`, a `log_entry` follows each row.
class debezium_events {
public:
  /// The fields to pick from each event for these columns.
  static std::vector<json_path> paths_of(std::span<const std::string> names);

  /// Whether any event so far had that column.
  static bool has_seen(const json_fields& fields, std::size_t column, std::string_view name);

  /// Whether the fields are those of anything but a tombstone.
  static bool has_op(std::span<const cell> fields);

  /// MongoDB's events have their rows as JSON in strings. This is such an event with objects in
  /// their place, and empty for any other.
  static std::string with_parsed_rows(std::string_view padded_event);

  /// The event of the deletion that a tombstone with this key stands for. Throws `bad_input`.
  static std::string deletion_of(std::string_view key, const row_format& rows);

  /// The converter must outlive it.
  explicit debezium_events(row_converter& converter);

  /// Whether the fields are those of a change, but have none of its row.
  [[nodiscard]] bool lacks_row(std::span<const cell> fields) const;

  /// Adds the rows of one event: none for a message, and two for an update of the primary key.
  /// Throws `bad_input`, and then adds none. A given `time` takes the place of the event's.
  void decode(std::span<const cell> fields, row_rank rank, std::optional<timestamp> time,
              bool is_tombstone, batch_builder& into);

private:
  void convert(std::span<const cell> fields, log_entry entry, row_rank rank,
               std::optional<timestamp> time);
  void pick_values(std::span<const cell> fields, bool deletes);
  [[nodiscard]] bool changes_key(std::span<const cell> fields) const;

  row_converter* converter_;
  std::string schema_;
  std::vector<debezium_encoding> encodings_;

  /// By column: the values of the row at hand, and room for those that had to be decoded.
  std::vector<cell> values_;
  std::vector<byte_buffer> decoded_;
  byte_buffer unchanged_;

  /// The rows of the event at hand.
  std::vector<record> made_;
  byte_buffer made_bytes_;
  batch_builder converted_;
};

} // namespace weir
