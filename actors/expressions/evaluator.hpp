#pragma once

#include <weir/actors/expressions/expression.hpp>
#include <weir/serialization/rows/batch.hpp>

#include <optional>
#include <span>

namespace weir {

/// A row on which an expression raised an error.
struct row_error {
  /// Its place among the rows that were given.
  std::size_t row = 0;
  /// In PostgreSQL's words, such as `division by zero`.
  std::string reason;
  /// The expression, as SQL.
  std::string formula;
};

/// Filters and projects rows a batch at a time, column by column. It decodes only the cells that it
/// computes with. Each thread needs its own.
class evaluator {
public:
  /// A row stays if all `conditions` are true. Each sees only the rows that the earlier ones kept,
  /// and `results` only those that stay.
  evaluator(const schema& input, std::vector<expression> conditions,
            std::vector<expression> results);
  evaluator(evaluator&&) noexcept;
  evaluator& operator=(evaluator&&) noexcept;
  ~evaluator();

  /// Appends `results` for each row that stays, with that row's time, rank and count.
  void project(std::span<const record> rows, batch_builder& out);

  /// The places of the rows that stay, ascending. Valid until the next call.
  std::span<const std::uint32_t> select(std::span<const record> rows);

  /// The rows that failed in the last call, ascending. They did not stay.
  [[nodiscard]] std::span<const row_error> errors() const;

private:
  class stages;
  std::unique_ptr<stages> stages_;
};

} // namespace weir
