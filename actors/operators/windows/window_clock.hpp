#pragma once

#include <weir/actors/operators/windows/window_kinds.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

namespace weir {

__extension__ using wide_ticks = __int128;

constexpr std::int64_t clamped_ticks(wide_ticks ticks) {
  return static_cast<std::int64_t>(std::clamp<wide_ticks>(ticks, INT64_MIN, INT64_MAX));
}

/// The clock on which fixed windows are evenly spaced. Its *ticks* are the nanoseconds, or the
/// months, that a zone's clocks have shown since 1970, less the windows' offset.
///
/// It never runs backwards: when the zone's clocks are set back it stands still until they have
/// caught up, so no window opens twice. Changes by whole slides are ignored if the slide divides an
/// hour, so that a repeated hour has windows of its own.
class window_clock {
public:
  /// Nothing if the zone is unknown.
  static std::optional<window_clock> of(const fixed_windows& windows);

  [[nodiscard]] std::int64_t tick_at(timestamp time) const;

  /// The first instant whose tick is at least that, cut off at the ends of time.
  [[nodiscard]] timestamp time_of(wide_ticks tick) const;

private:
  struct zone;

  /// The zone's offset around one day, in which it changes at most once.
  struct zone_day {
    std::int64_t day = INT64_MIN;
    wide_ticks change = 0;
    std::int64_t before = 0;
    std::int64_t after = 0;
  };

  [[nodiscard]] const zone_day& around(wide_ticks nanos) const;
  [[nodiscard]] std::int64_t zone_offset_at(std::int64_t second) const;

  std::shared_ptr<const zone> zone_;
  std::int64_t offset_ = 0;
  bool counts_months_ = false;

  /// If not zero, the zone's offset counts only modulo this.
  std::int64_t period_ = 0;

  /// The start of a window and its end are seldom on one day.
  mutable zone_day known_;
  mutable zone_day known_before_;
};

} // namespace weir
