#pragma once

#include <weir/actors/operators/windows/window_clock.hpp>
#include <weir/actors/operators/windows/window_kinds.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <string>

namespace weir {

/// `[start, end)`. Bounds beyond the range of time are cut off at its ends.
struct window_span {
  timestamp start;
  timestamp end;

  /// The event time of the window's results.
  [[nodiscard]] timestamp last_instant() const {
    return end == start_of_time ? end : end - duration{1};
  }

  bool operator==(const window_span&) const = default;
};

/// Windows by number, both ends included. Empty between windows whose slide exceeds their size.
struct window_range {
  std::int64_t first = 0;
  std::int64_t last = -1;

  [[nodiscard]] bool empty() const { return first > last; }
  bool operator==(const window_range&) const = default;
};

/// Numbers fixed windows: window `n` starts `n` slides after 1970. It remembers what it last
/// looked up, so each thread needs its own copy.
class window_grid {
public:
  /// Each of a row's windows is a result, so a slip in the slide's unit would fill a disk.
  static constexpr std::int64_t most_windows_per_row = 1'000'000;

  /// Throws `invalid_job`, naming `owner`, if the windows make no sense.
  window_grid(const std::string& owner, const fixed_windows& windows);

  /// Counts rows in the place of nanoseconds. Size and slide must be above zero.
  explicit window_grid(const count_windows& windows);

  /// The windows that contain `time`. Times with the same answer form a pane.
  [[nodiscard]] window_range windows_at(timestamp time) const {
    const std::int64_t tick =
        std::max(clock_ ? clock_->tick_at(time) : to_nanos(time), least_tick_);
    const std::int64_t last = floor_div(tick, slide_);
    const std::int64_t offset = tick % slide_ + (tick % slide_ < 0 ? slide_ : 0);
    return {last - (whole_slides_ - (offset < remainder_ ? 0 : 1)), last};
  }

  /// The first window that can still get rows. All before it end at or before the watermark.
  [[nodiscard]] std::int64_t first_open(timestamp watermark) const {
    if (watermark == start_of_time) return INT64_MIN;
    return watermark == end_of_time ? INT64_MAX : windows_at(watermark).first;
  }

  [[nodiscard]] window_span span(std::int64_t number) const;

  /// A row is in this many windows, or in one more if the slide does not divide the size.
  [[nodiscard]] std::int64_t whole_slides() const { return whole_slides_; }
  [[nodiscard]] bool slide_divides_size() const { return remainder_ == 0; }
  [[nodiscard]] bool overlaps() const { return size_ > slide_; }

  /// Adds what stored state depends on to a stage's settings.
  void describe(std::map<std::string, std::string>& settings) const;

private:
  void measure(std::int64_t size, std::int64_t slide);

  fixed_windows windows_;

  /// Without one, ticks are nanoseconds since 1970 UTC.
  std::optional<window_clock> clock_;

  /// In ticks.
  std::int64_t size_ = 0;
  std::int64_t slide_ = 0;
  std::int64_t whole_slides_ = 0;
  std::int64_t remainder_ = 0;

  /// Earlier times count as this one, so that the numbers of their windows do not overflow.
  std::int64_t least_tick_ = INT64_MIN;
};

} // namespace weir
