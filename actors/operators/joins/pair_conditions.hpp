#pragma once

#include <weir/actors/expressions/evaluator.hpp>
#include <weir/actors/plan/plan.hpp>

#include <vector>

namespace weir {

/// What a join asks of a pair beyond equal keys. It collects pairs, and judges many at a time.
class pair_conditions {
public:
  struct verdict {
    row_view left;
    row_view right;
    bool matches = false;
  };

  /// The conditions see the left columns and then the right ones.
  pair_conditions(const schema& left, const schema& right, std::vector<expression> conditions);

  /// Copies the rows. `time` and `count` are those of the error, if there is one.
  void add(row_view left, row_view right, timestamp time, std::int64_t count);

  [[nodiscard]] bool full() const { return pairs_.rows() >= 1024 || pairs_.byte_size() >= 1 << 18; }

  /// One for each pair since the last call, in order, and valid until the next. A pair on which a
  /// condition fails does not match, and goes to `errors` as its reason, formula and row:
  /// with its count or, `as_events`, that many times.
  std::span<const verdict> judge(batch_builder& errors, bool as_events);

private:
  evaluator conditions_;
  batch_builder pairs_;
  std::vector<std::size_t> left_sizes_;
  batch judged_;
  std::vector<verdict> verdicts_;
};

/// Gives a join's stage the setting for its conditions, and an output for their errors.
void add_conditions(const plan& job, const std::vector<expression>& conditions, stage& join);

/// Makes what judges the pairs of one instance of `join`, if it has conditions.
std::function<std::optional<pair_conditions>()>
conditions_maker(const plan& job, const stage& join, const std::vector<expression>& conditions);

} // namespace weir
