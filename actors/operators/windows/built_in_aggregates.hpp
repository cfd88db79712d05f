#pragma once

#include <weir/actors/operators/aggregates/calls.hpp>
#include <weir/actors/operators/windows/window.hpp>
#include <weir/serialization/text/time_text.hpp>

namespace weir {

/// One aggregate of a job file, such as `total = "sum(amount)"`.
struct aggregate_formula {
  enum class function : std::uint8_t { count, count_distinct, sum, min, max, avg };

  std::string name;
  function computes = function::count;

  /// Empty for a count of rows.
  std::string column;

  /// Whether `min` and `max` read a `text` column as they do an undeclared one.
  bool reads_text = false;

  /// How the sources of an undeclared column write times.
  std::vector<time_format> times = {};

  /// Both throw `invalid_job`.
  static aggregate_formula parse(std::string name, std::string_view text);

  /// The result of a count, or of a formula on numbers or undeclared cells, has no type: it is a
  /// JSON number in its shortest plain form, however the rows spelled theirs, or a time as it was
  /// spelled. Any other has the column's type.
  [[nodiscard]] aggregate_call bind(const schema& input) const;
};

/// Computes the formulas over the rows of `from` for the window `owner`, grouped `by` these
/// columns.
aggregation_spec built_in_aggregates(const plan& job, const std::string& owner, stream_id from,
                                     const std::vector<std::string>& by,
                                     const std::vector<aggregate_formula>& formulas);

} // namespace weir
