#include <weir/actors/operators/windows/window_clock.hpp>

#include <cctz/time_zone.h>

#include <utility>

namespace weir {
namespace {

constexpr std::int64_t nanos_a_second = std::nano::den;
constexpr std::int64_t seconds_a_day = 86'400;
constexpr std::int64_t nanos_a_day = seconds_a_day * nanos_a_second;

/// No zone is, or ever moved, this many seconds from another.
constexpr std::int64_t zone_reach = std::int64_t{26} * 3600;

std::int64_t day_number(wide_ticks nanos) {
  return static_cast<std::int64_t>(nanos / nanos_a_day - (nanos % nanos_a_day < 0 ? 1 : 0));
}

} // namespace

struct window_clock::zone {
  cctz::time_zone rules;
};

std::optional<window_clock> window_clock::of(const fixed_windows& windows) {
  window_clock made;
  made.offset_ = windows.offset.count();
  made.counts_months_ = windows.months > 0;
  const duration slide = windows.slide.value_or(windows.size);
  if (!made.counts_months_ && std::chrono::hours{1} % slide == duration::zero())
    made.period_ = slide.count();
  if (windows.timezone.empty()) return made;
  zone found;
  // "localtime" would make results depend on the machine.
  if (windows.timezone == "localtime" || !cctz::load_time_zone(windows.timezone, &found.rules))
    return std::nullopt;
  made.zone_ = std::make_shared<const zone>(found);
  return made;
}

std::int64_t window_clock::tick_at(timestamp time) const {
  wide_ticks shown = to_nanos(time);
  if (zone_) {
    const zone_day& near = around(shown);
    shown = shown < near.change ? shown + near.before
                                : std::max(shown + near.after, near.change - 1 + near.before);
  }
  shown -= offset_;
  if (!counts_months_) return clamped_ticks(shown);
  return cctz::civil_month{cctz::civil_day{} + day_number(shown)} - cctz::civil_month{};
}

timestamp window_clock::time_of(wide_ticks tick) const {
  wide_ticks shown = tick;
  if (counts_months_) {
    const cctz::civil_day first{cctz::civil_month{} + clamped_ticks(tick)};
    shown = wide_ticks{first - cctz::civil_day{}} * nanos_a_day;
  }
  shown += offset_;
  if (!zone_) return from_nanos(clamped_ticks(shown));
  const zone_day& near = around(clamped_ticks(shown));
  const wide_ticks early = shown - near.before;
  return from_nanos(
      clamped_ticks(early < near.change ? early : std::max(shown - near.after, near.change)));
}

std::int64_t window_clock::zone_offset_at(std::int64_t second) const {
  const cctz::time_point<cctz::seconds> at{cctz::seconds{second}};
  const std::int64_t offset = zone_->rules.lookup(at).offset * nanos_a_second;
  return period_ == 0 ? offset : offset - floor_div(offset, period_) * period_;
}

const window_clock::zone_day& window_clock::around(wide_ticks nanos) const {
  const wide_ticks into_known = nanos - wide_ticks{known_.day} * nanos_a_day;
  if (into_known >= 0 && into_known < nanos_a_day) return known_;
  const std::int64_t day = day_number(nanos);
  std::swap(known_, known_before_);
  if (known_.day == day) return known_;

  std::int64_t low = day * seconds_a_day - zone_reach;
  std::int64_t high = (day + 1) * seconds_a_day + zone_reach;
  known_ = {.day = day, .before = zone_offset_at(low), .after = zone_offset_at(high)};
  while (known_.before != known_.after && high - low > 1) {
    const std::int64_t middle = low + (high - low) / 2;
    (zone_offset_at(middle) == known_.before ? low : high) = middle;
  }
  known_.change = wide_ticks{high} * nanos_a_second;
  return known_;
}

} // namespace weir
