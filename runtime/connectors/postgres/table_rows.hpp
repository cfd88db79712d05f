#pragma once

#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/connectors/postgres/source_table.hpp>
#include <weir/serialization/rows/log_entry.hpp>
#include <weir/serialization/text/cell_converter.hpp>

namespace weir {

/// One value as the server sends it.
struct sent_value {
  /// `pgoutput`'s letters.
  enum class kind : char { null = 'n', unchanged = 'u', text = 't' };

  kind what = kind::null;
  std::string_view text;

  bool operator==(const sent_value&) const = default;
};

/// A row as the server sends it, with a value for each of the job's columns.
using sent_row = std::vector<sent_value>;

/// Turns the changes of one table into the rows of its source, and gathers them.
class table_rows {
public:
  /// The table must outlive it.
  table_rows(const source_table& table, std::uint64_t rows_so_far);

  /// Comes before any row, and again when the catalog may have changed.
  void describe(const catalog_table& found);

  /// A row that cannot be read is bad, and takes its key's earlier row with it.
  void upsert(const sent_row& row, timestamp committed);

  /// `successor`, if given, is the same row under its new key, and is upserted next.
  void erase(const sent_row& row, timestamp committed, const sent_row* successor = nullptr);

  void truncate(timestamp committed);

  [[nodiscard]] bool has_same_key(const sent_row& one, const sent_row& other) const;

  [[nodiscard]] std::uint64_t rows_so_far() const { return rows_so_far_; }

  /// Of what has been gathered.
  [[nodiscard]] std::size_t bytes() const { return rows_.byte_size() + bad_bytes_; }
  batch take_rows();
  std::vector<bad_row> take_bad();

private:
  enum class conversion : std::uint8_t { mark, text, integer, general };

  struct column_rule {
    conversion how = conversion::general;
    bool is_key = false;
    bool is_padded = false;
    std::pair<std::int64_t, std::int64_t> range;
  };

  /// These two leave the cause in `problem_` if they return false.
  bool put(std::size_t index, std::string_view text);
  bool read_time(const sent_value& value, timestamp& time);

  std::string_view padded(std::string_view text);
  bool refuse(std::size_t index, const std::string& reason);
  void reject(const sent_row& row);
  void finish(log_entry::action what, timestamp time);

  const row_format* format_;
  std::vector<column_rule> rules_;
  cell_converter converter_;
  std::uint64_t rows_so_far_;

  batch_builder rows_;
  std::vector<bad_row> bad_;
  std::size_t bad_bytes_ = 0;

  byte_buffer unchanged_;
  byte_buffer padded_;
  std::string problem_;
};

} // namespace weir
