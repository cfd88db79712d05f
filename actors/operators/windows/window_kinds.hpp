#pragma once

#include <weir/serialization/base/time.hpp>

#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace weir {

/// Windows `[start, start + size)`, with starts at multiples of `slide` from 1970.
struct fixed_windows {
  duration size{0};

  /// By default the size, so that each row is in one window.
  std::optional<duration> slide = {};

  /// An IANA zone, whose clock and calendar the windows then follow.
  std::string timezone = {};
  /// Shifts all windows, on that clock.
  duration offset{0};
  /// If above zero, windows are this many calendar months long, in place of `size`.
  int months = 0;

  bool operator==(const fixed_windows&) const = default;
};

/// Rows at most `gap` apart share a session, which ends `gap` after its last row.
struct session_windows {
  duration gap{0};
};

/// Windows of `size` rows of one key in event-time order. One starts every `slide` rows.
struct count_windows {
  std::int64_t size = 0;

  /// By default the size.
  std::optional<std::int64_t> slide = {};
};

using window_kind = std::variant<fixed_windows, session_windows, count_windows>;

inline fixed_windows tumbling(duration size) { return {.size = size}; }

inline fixed_windows sliding(duration size, duration slide) { return {size, slide}; }

/// From midnight to midnight in an IANA zone, however long that is.
inline fixed_windows calendar_days(std::string timezone) {
  return {.size = std::chrono::days{1}, .timezone = std::move(timezone)};
}

/// From Monday to Monday.
inline fixed_windows calendar_weeks(std::string timezone = {}) {
  // 1970 began on a Thursday.
  return {.size = std::chrono::weeks{1},
          .timezone = std::move(timezone),
          .offset = std::chrono::days{4}};
}

/// 3 months are quarters, and 12 are years.
inline fixed_windows calendar_months(std::string timezone = {}, int months = 1) {
  return {.timezone = std::move(timezone), .months = months};
}

inline session_windows sessions(duration gap) { return {gap}; }

} // namespace weir
