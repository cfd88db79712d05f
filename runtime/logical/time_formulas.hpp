#pragma once

#include <weir/actors/expressions/expression.hpp>
#include <weir/runtime/logical/properties.hpp>

// What ordinary expressions say about event time.

namespace weir::logical {

/// How an expression follows the event time of the rows that it is computed on, if it does.
std::optional<time_relation> time_of(const expression& formula, const properties& rows);

/// `least <= later - earlier <= most` for two columns that hold times.
struct time_difference {
  std::size_t earlier = 0;
  std::size_t later = 0;
  std::optional<duration> least = {};
  std::optional<duration> most = {};

  /// Takes on the bounds of `other` too, if it is of the same columns.
  void narrow_by(const time_difference& other);
};

/// The bound that a comparison is true for, and only for, with `earlier < later` as indexes.
std::optional<time_difference> difference_in(const expression& condition);

/// The start of one of `windows`, for a row whose event time is the window's last instant.
time_relation start_of_window(const fixed_windows& windows);

/// The same for its end.
time_relation end_of_window();

/// How long one of `windows` can be.
duration longest_of(const fixed_windows& windows);

} // namespace weir::logical
