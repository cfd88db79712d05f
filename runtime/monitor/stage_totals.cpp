#include <weir/runtime/monitor/stage_totals.hpp>

#include <algorithm>
#include <array>

namespace weir {

std::uint64_t stage_totals::counter(const std::string& counter_name) const {
  const auto found = counters.find(counter_name);
  return found == counters.end() ? 0 : found->second;
}

stage_totals total_of(const stage_status& stage) {
  stage_totals total{.name = stage.name,
                     .type = stage.type,
                     .written = stage.written,
                     .rejected = stage.rejected,
                     .pending = stage.pending,
                     .watermark = stage.instances.empty() ? start_of_time : end_of_time,
                     .trouble = stage.trouble};
  for (const instance_status& instance : stage.instances) {
    total.rows_in += instance.rows_in;
    total.rows_out += instance.rows_out;
    total.state_rows += instance.state_rows;
    total.peak_state_rows += instance.peak_state_rows;
    total.state_bytes += instance.state_bytes;
    total.watermark = std::min(total.watermark, instance.watermark);
    total.delays.merge(instance.delays);
    for (const auto& [name, count] : instance.counters) total.counters[name] += count;
    if (total.trouble.empty()) total.trouble = instance.trouble;
  }
  return total;
}

std::vector<stage_totals> totals_by_name(const job_status& status) {
  const auto is_part = [](const stage_status& stage) {
    return stage.name.find('/') != std::string::npos;
  };
  std::vector<stage_totals> totals;
  for (const stage_status& stage : status.stages) {
    if (!is_part(stage)) totals.push_back(total_of(stage));
  }
  for (const stage_status& stage : status.stages) {
    if (!is_part(stage)) continue;
    const auto whole = std::ranges::find_if(totals, [&](const stage_totals& each) {
      return !each.is_source() && !each.is_sink() && stage.name.starts_with(each.name + '/');
    });
    if (whole == totals.end()) continue;
    const stage_totals part = total_of(stage);
    whole->state_rows += part.state_rows;
    whole->peak_state_rows += part.peak_state_rows;
    whole->state_bytes += part.state_bytes;
    for (const auto& [name, count] : part.counters) whole->counters[name] += count;
  }
  return totals;
}

bool waits_for_time(const stage_status& stage) {
  constexpr std::array types{"window",        "assign_windows", "window_join", "interval_join",
                             "temporal_join", "dedup",          "process",     "bolt",
                             "aggregate",     "top_n",          "over"};
  return std::ranges::count(types, stage.type) > 0;
}

std::vector<bool> upstream_of(const job_status& status, std::size_t last) {
  std::vector<bool> reaches(status.stages.size());
  reaches[last] = true;
  for (std::size_t index = last + 1; index-- > 0;) {
    if (!reaches[index]) continue;
    for (const std::size_t input : status.stages[index].inputs) {
      reaches[input] = true;
      // It passes on the watermark of its stream alone.
      if (status.stages[index].type == "stream_table_join") break;
    }
  }
  return reaches;
}

std::vector<worker_status> workers_of(const job_status& status) {
  if (!status.workers.empty()) return status.workers;
  worker_status self{.connected = true};
  for (const stage_status& stage : status.stages) {
    for (const instance_status& instance : stage.instances) self.rows += instance.rows_in;
  }
  return {self};
}

std::string_view state_of(const worker_status& worker) {
  return worker.connected ? "connected" : worker.left ? "left" : "lost";
}

std::string_view name_of(job_phase phase) {
  constexpr std::array names{"starting", "running", "recovering", "stopped", "finished", "failed"};
  return names.at(static_cast<std::size_t>(phase));
}

std::string_view name_of(partition_state state) {
  constexpr std::array names{"reading", "waiting", "paused", "idle", "finished", "absent"};
  return names.at(static_cast<std::size_t>(state));
}

} // namespace weir
