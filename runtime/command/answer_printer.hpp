#pragma once

#include <weir/runtime/frontends/job_file/job_loader.hpp>
#include <weir/serialization/csv/csv_encoder.hpp>

#include <map>

namespace weir {

/// Prints a query's final rows to standard output: as they come if it can, and otherwise at the
/// end.
class answer_printer {
public:
  answer_printer(const sql_answer& answer, bool as_table);

  /// Takes what a sink gets, which for a changing answer starts with `_op`.
  void add(std::span<const record> rows);

  void finish();

private:
  void print_csv(row_view row);
  void print_table(const std::vector<row_view>& rows) const;

  schema columns_;
  std::vector<sort_column> order_;
  /// With the columns that only the order needs.
  std::size_t width_;
  bool changes_;
  bool as_table_;
  csv_encoder csv_;
  byte_buffer pending_;
  std::map<std::string, std::int64_t, std::less<>> counts_;
};

} // namespace weir
