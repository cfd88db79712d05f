#pragma once

#include <weir/actors/plan/plan.hpp>

#include <unordered_map>

namespace weir::simulation {

/// How often each row occurs.
using row_counts = std::unordered_map<std::string, std::int64_t>;

/// A row as text for a report, with the elements of a vector or map in brackets.
std::string readable(row_view row);

/// Lists a few rows that are `extra` in `found` and a few that are `missing`, or nothing if there
/// are none. `encoded` rows are shown as text.
std::string describe_difference(const row_counts& found, const row_counts& wanted, bool encoded);

/// Follows one sink's output as it grows. Order is no part of the result, but a changelog may only
/// take back a row that it has added, and is then judged by the rows that remain.
class output_judge {
public:
  /// `op` is a changelog's column of `+` and `-`. `wanted`, if not null, must outlive the judge.
  output_judge(std::optional<std::size_t> op, const row_counts* wanted)
      : op_{op}, wanted_{wanted} {}

  /// Each of these returns what is wrong, or nothing.
  std::string add(std::span<const std::string> rows);
  [[nodiscard]] std::string finish() const;

  /// In place of `add`, for upserts that are judged by the table that they leave.
  void upsert(row_view row, const key_columns& key, bool deletes);

  [[nodiscard]] const row_counts& net() const { return net_; }

  /// The rows that it has been given.
  [[nodiscard]] std::size_t seen() const { return seen_; }

private:
  std::optional<std::size_t> op_;
  const row_counts* wanted_;
  row_counts net_;
  std::unordered_map<std::string, std::string> rows_by_key_;
  std::size_t seen_ = 0;
};

} // namespace weir::simulation
