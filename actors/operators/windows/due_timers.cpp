#include <weir/actors/operators/windows/due_timers.hpp>

namespace weir {

std::span<const due_timers::timer> due_timers::take_through(timestamp limit) {
  constexpr std::size_t slice_timers = 512;
  constexpr std::size_t slice_bytes = std::size_t{64} << 10;
  taken_.clear();
  keys_.clear();
  while (taken_.size() < slice_timers && keys_.size() < slice_bytes) {
    const std::optional<record> next = queue_.pop_through(limit);
    if (!next) {
      latest_time_.reset();
      break;
    }
    const std::string_view key = next->row().bytes();
    if (latest_time_ == next->time && latest_key_.view() == key) continue;
    latest_time_ = next->time;
    latest_key_.clear();
    latest_key_.append(key);
    taken_.push_back(*next);
    keys_.append(key);
  }

  timers_.clear();
  std::size_t start = 0;
  for (const record& each : taken_) {
    timers_.push_back({each.time, {each.hash, keys_.view().substr(start, each.size)}});
    start += each.size;
  }
  return timers_;
}

} // namespace weir
