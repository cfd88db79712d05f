#pragma once

// An experiment runs one stage alone on the same rows twice, and varies one thing.

#include <weir/runtime/diagnosis/stream_rows.hpp>

namespace weir::diagnostics {

/// What a stage has made of its input.
struct outcome {
  row_counts rows;

  /// The text of the exception that ended it, if any.
  std::string thrown;

  /// It was weir that threw, over what the experiment did, so the outcome shows nothing.
  bool is_void = false;

  bool operator==(const outcome&) const = default;
};

using trial = std::function<outcome(const arrivals&)>;

struct experiment {
  cause kind = cause::unknown;

  /// Completes "it gives other rows".
  std::string condition;

  /// Of the two outcomes.
  std::string control_label;
  std::string varied_label;

  trial control;
  trial varied;

  /// If set, makes the input of the varied trial.
  std::function<arrivals(arrivals)> rearrange;

  /// Empty for the usual one of its kind.
  std::string remedy;

  /// It varies nothing, and so has to be repeated to catch what is rare.
  std::size_t repeats = 0;
};

/// Turns what `work` throws into the outcome.
outcome outcome_of(const std::function<row_counts()>& work);

/// The same trial again and again.
experiment run_again(const trial& plain);

/// The same rows in the other orders in which they can arrive. `calm` has those of another run.
std::vector<experiment> other_orders(const plan& job, std::size_t stage, const trial& plain,
                                     const arrivals& rows, const arrivals& calm);

/// For each of `rows`, where `calm` has its like; nothing if it lacks one.
std::optional<std::vector<std::size_t>> places_in(const plan& job, std::size_t stage,
                                                  const arrivals& rows, const arrivals& calm);

/// Reports the first of `experiments` that makes a difference, on the fewest rows that show it.
std::optional<finding> first_difference(const plan& job, std::size_t stage, const arrivals& rows,
                                        const std::vector<experiment>& experiments);

} // namespace weir::diagnostics
