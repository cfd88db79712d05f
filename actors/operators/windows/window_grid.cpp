#include <weir/actors/operators/windows/window_grid.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

namespace weir {

window_grid::window_grid(const std::string& owner, const fixed_windows& windows)
    : windows_{windows} {
  const auto refuse = [&](const std::string& reason) {
    throw error{errc::invalid_job, fmt::format("'{}': {}", owner, reason)};
  };
  const auto positive = [&](const char* key, duration length) {
    if (length <= duration::zero()) {
      refuse(fmt::format("{} must be above zero, not {}", key, format_duration(length)));
    }
    return length.count();
  };
  if (windows.months > 0) {
    if (windows.slide) refuse("windows of months take no slide");
    measure(windows.months, windows.months);
  } else {
    const std::int64_t size = positive("size", windows.size);
    measure(size, positive("slide", windows.slide.value_or(windows.size)));
  }
  if (whole_slides_ > most_windows_per_row - (remainder_ == 0 ? 0 : 1)) {
    refuse(fmt::format("a slide of {} puts each row in {} windows or more, and the limit is {}; "
                       "raise the slide",
                       format_duration(duration{slide_}), whole_slides_, most_windows_per_row));
  }
  if (windows.timezone.empty() && windows.offset == duration::zero() && windows.months <= 0) return;
  clock_ = window_clock::of(windows);
  if (!clock_) {
    refuse(fmt::format("unknown timezone '{}'; use an IANA name such as 'Europe/Berlin', and see "
                       "that the tzdata package is installed",
                       windows.timezone));
  }
}

window_grid::window_grid(const count_windows& windows) {
  measure(windows.size, windows.slide.value_or(windows.size));
}

void window_grid::measure(std::int64_t size, std::int64_t slide) {
  size_ = size;
  slide_ = slide;
  whole_slides_ = size / slide;
  remainder_ = size % slide;
  if (slide == 1) least_tick_ += size;
}

window_span window_grid::span(std::int64_t number) const {
  const auto time_of = [this](wide_ticks tick) {
    return clock_ ? clock_->time_of(tick) : from_nanos(clamped_ticks(tick));
  };
  const wide_ticks start = wide_ticks{number} * slide_;
  return {time_of(start), time_of(start + size_)};
}

void window_grid::describe(std::map<std::string, std::string>& settings) const {
  if (windows_.months > 0) {
    settings["size"] = fmt::format("{}mo", windows_.months);
  } else {
    settings["size"] = format_duration(windows_.size);
    settings["slide"] = format_duration(windows_.slide.value_or(windows_.size));
  }
  if (!windows_.timezone.empty()) settings["timezone"] = windows_.timezone;
  if (windows_.offset != duration::zero()) settings["offset"] = format_duration(windows_.offset);
}

} // namespace weir
