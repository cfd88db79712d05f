#pragma once

#include <weir/serialization/rows/schema.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <compare>
#include <optional>
#include <vector>

namespace weir {

/// What a job does with a column. The source checks for it, because only there a row still has a
/// file and a line.
struct column_use {
  /// The job computes with it, so a file that lacks it is an error.
  bool needed = false;

  /// Of an undeclared column: every value must be a number, or a boolean.
  bool number = false;
  bool boolean = false;

  /// Of an undeclared column: values that are numbers count by their value.
  bool ordered = false;

  auto operator<=>(const column_use&) const = default;
};

/// What a source makes of CSV or JSON text. Fields are converted to their columns' types.
struct row_format {
  schema columns;

  /// The column that holds event time. Without one, every row is at `start_of_time`.
  std::optional<std::size_t> time_column;

  /// How that column, and any other of type `time`, is written.
  time_format times;

  /// Of a changelog: its key, and the column that marks a deletion, which may lack other values.
  std::vector<std::size_t> key;
  std::optional<std::size_t> deleted;

  /// The job writes out whatever columns the input has, and these were found by looking at it. A
  /// value in any other field would be lost, so it is an error.
  bool inferred = false;

  /// One for each column, or none.
  std::vector<column_use> uses;

  /// It is the changelog of a database, and a `log_entry` follows each row.
  bool is_log = false;

  [[nodiscard]] column_use use_of(std::size_t index) const {
    return index < uses.size() ? uses[index] : column_use{};
  }
};

} // namespace weir
