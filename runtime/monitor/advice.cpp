#include <weir/runtime/monitor/advice.hpp>

#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// No disorder is this long, and no `max_delay` of this size would ever let a result out.
constexpr duration implausible_delay = std::chrono::days{360};

/// Partitions that get rows are seldom this far apart.
constexpr duration notable_lag = std::chrono::hours{1};

timestamp highest_watermark_of(const stage_status& source) {
  timestamp highest = start_of_time;
  for (const instance_status& instance : source.instances) {
    for (const partition_status& each : instance.partitions)
      highest = std::max(highest, each.watermark);
  }
  return highest;
}

std::string advice_on_lost_rows(const stage_status& stage) {
  const stage_totals source = total_of(stage);
  std::string advice;
  if (const std::uint64_t late = source.counter("late"); late > 0) {
    const double percent =
        100.0 * static_cast<double>(late) / static_cast<double>(source.counter("read"));
    advice += fmt::format(
        "Source '{0}' had {1} ({2}%), which a sink can read from \"{0}.late\".\n  {3}\n",
        source.name, counted(late, "late row"),
        percent < 0.1 ? "under 0.1" : fmt::format("{:.1f}", percent),
        remedy_for_late_rows(stage, source.delays));
  }
  if (const std::uint64_t bad = source.counter("bad"); bad > 0) {
    advice += fmt::format("Source '{0}' skipped {1}, which a sink can read from \"{0}.bad\" with "
                          "file, line and reason.\n",
                          source.name, counted(bad, "bad row"));
  }
  return advice;
}

/// Names the silent partition, such as yesterday's file, that an operator with rows is waiting for.
std::string advice_on_held_results(const job_status& status, std::size_t stage) {
  if (total_of(status.stages[stage]).state_rows == 0 || !waits_for_time(status.stages[stage]))
    return "";
  const std::vector<bool> reaches = upstream_of(status, stage);
  const stage_status* source = nullptr;
  const partition_status* slowest = nullptr;
  timestamp furthest = start_of_time;
  for (std::size_t index = 0; index < stage; ++index) {
    if (!reaches[index]) continue;
    furthest = std::max(furthest, highest_watermark_of(status.stages[index]));
    for (const instance_status& instance : status.stages[index].instances) {
      for (const partition_status& each : instance.partitions) {
        if (each.state == partition_state::finished || each.state == partition_state::idle)
          continue;
        if (slowest != nullptr && slowest->watermark <= each.watermark) continue;
        slowest = &each;
        source = &status.stages[index];
      }
    }
  }
  if (slowest == nullptr ||
      (slowest->state != partition_state::waiting && slowest->state != partition_state::absent) ||
      furthest <= shifted(slowest->watermark, notable_lag)) {
    return "";
  }
  return fmt::format(
      "'{0}' is waiting for {1}, which holds the watermark at {2} while other input is at {3}.\n"
      "  With idle_after on source '{4}', time goes on without a partition that has been silent "
      "that long; with --once, choose less than the time between runs.\n",
      status.stages[stage].name, printable(slowest->name), watermark_text(slowest->watermark),
      watermark_text(furthest), source->name);
}

} // namespace

std::string remedy_for_late_rows(const stage_status& source, const delay_histogram& delays) {
  const duration most = delays.covering(0.999);
  const duration all = delays.covering(1);
  if (all == duration::zero())
    return "They were behind a watermark that had been passed on before.";
  if (all == duration::max()) {
    return "Some were older than wall_clock_lag, or a promise of the source itself, allows; no "
           "max_delay keeps those.";
  }
  if (all > implausible_delay) {
    return fmt::format(
        "Some trail by a year or more, and the watermark has reached {}. If that "
        "time is wrong, run once with --rewind-watermark {}=TIME, the last right one.",
        watermark_text(highest_watermark_of(source)), source.name);
  }
  // The setting that it has may keep 99.9% already, and a lower one is no advice.
  const stage_totals totals = total_of(source);
  const bool keeps_most = totals.counter("late") * 1000 <= totals.counter("read");
  if (keeps_most || rounded_up_setting(most) == rounded_up_setting(all)) {
    return fmt::format(R"(max_delay = "{}" would have kept all of them; with --fresh, these too.)",
                       rounded_up_setting(all));
  }
  return fmt::format(R"(max_delay = "{}" would have kept 99.9% of its rows, and "{}" all of them; )"
                     "with --fresh, these too.",
                     rounded_up_setting(most), rounded_up_setting(all));
}

std::string advice_after_run(const job_status& status) {
  std::string advice;
  std::string held;
  for (std::size_t index = 0; index < status.stages.size(); ++index) {
    if (status.stages[index].type == "source") advice += advice_on_lost_rows(status.stages[index]);
    if (const stage_status& sink = status.stages[index]; sink.rejected > 0) {
      advice += fmt::format("Sink '{0}' skipped {1}, which a sink can read from \"{0}.bad\" with "
                            "the reason.\n",
                            sink.name, counted(sink.rejected, "rejected row"));
    }
    if (status.phase == job_phase::stopped && held.empty())
      held = advice_on_held_results(status, index);
  }
  return advice + held;
}

} // namespace weir
