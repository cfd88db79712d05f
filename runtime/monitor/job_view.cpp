#include <weir/runtime/monitor/job_view.hpp>

#include <weir/runtime/monitor/stage_totals.hpp>

#include <algorithm>

namespace weir {

std::string_view job_view::phase() const {
  return before_run.standby ? "standby" : name_of(status.phase);
}

bool job_view::is_stuck() const { return std::ranges::any_of(diagnoses, &diagnosis::stuck); }

bool job_view::is_healthy() const {
  return status.phase != job_phase::recovering && status.phase != job_phase::failed &&
         diagnoses.front().cause != "frozen";
}

std::optional<duration> job_view::lag_of(std::size_t stage) const {
  timestamp least = end_of_time;
  for (const instance_status& each : status.stages[stage].instances)
    least = std::min(least, each.watermark);
  // Further back than this, the difference would not fit.
  const timestamp oldest = shifted(taken, -duration::max());
  if (least == end_of_time || least <= oldest) return std::nullopt;
  return taken - std::min(least, taken);
}

bool job_view::has_hot_key(std::size_t stage) const { return loads[stage].hot_key_share >= 0.25; }

const std::string& job_view::hot_key_of(std::size_t stage) const {
  return status.stages[stage].instances.at(loads[stage].hot_instance).hot_key;
}

} // namespace weir
