#pragma once

#include <weir/actors/operators/aggregates/calls.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>
#include <weir/serialization/numbers/decimal.hpp>

#include <compare>

namespace weir {

/// One end of a `RANGE` frame with an offset: the current row's value, moved by that.
class range_bound {
public:
  /// Whether it is neither negative nor NaN.
  static bool accepts(cell offset);

  /// At least as long as an interval is at any time and in any zone. Nothing if that is centuries.
  static std::optional<duration> longest(cell offset);

  range_bound(const frame_bound& bound, bool is_start, sort_column order, const std::string& zone);

  void aim(row_view current);

  /// Where the row sorts beside the bound.
  [[nodiscard]] std::weak_ordering locate(row_view row) const;

private:
  [[nodiscard]] __int128 moved_time(cell current) const;

  expression offset_;
  sort_column order_;
  zone_rules zone_;
  bool subtracts_;

  /// What an infinity less an infinity stands for: the end that leaves all rows in the frame.
  bool widens_upward_;

  /// Integers and times are whole numbers, which cannot overflow here. Others are a cell.
  std::optional<__int128> whole_;
  byte_buffer cell_;
};

} // namespace weir
