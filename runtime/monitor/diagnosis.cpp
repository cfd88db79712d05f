// Each rule looks for one cause. They are tried in the order in which one cause explains the next:
// a database that is down also holds up checkpoints and makes its sink look slow.

#include <weir/runtime/monitor/advice.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/job_view.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace weir {
namespace {

using finding = std::optional<diagnosis>;

/// A pause shorter than this is taken for ordinary traffic.
constexpr duration notable_silence = std::chrono::seconds{1};
constexpr duration slow_checkpoint = std::chrono::seconds{5};

/// Fewer rows than this say too little about a share.
constexpr std::uint64_t telling_rows = 100;

std::string called(const stage_status& stage) {
  return fmt::format("{} '{}'", stage.type, stage.name);
}

struct open_partition {
  std::size_t source;
  const partition_status* status;
};

/// The partitions that count towards a stage's watermark, the one furthest behind first.
std::vector<open_partition> partitions_behind(const job_status& status, std::size_t stage) {
  const std::vector<bool> reaches = upstream_of(status, stage);
  std::vector<open_partition> open;
  for (std::size_t index = 0; index <= stage; ++index) {
    if (!reaches[index]) continue;
    for (const instance_status& instance : status.stages[index].instances) {
      for (const partition_status& each : instance.partitions) {
        if (each.state != partition_state::finished && each.state != partition_state::idle) {
          open.push_back({index, &each});
        }
      }
    }
  }
  std::ranges::stable_sort(open, [](const open_partition& one, const open_partition& other) {
    return std::pair{one.status->watermark, other.status->silent_for} <
           std::pair{other.status->watermark, one.status->silent_for};
  });
  return open;
}

/// How far `idle_after` could move a stage's watermark. Partitions that have ended count too.
timestamp furthest_partition(const job_status& status, std::size_t stage) {
  const std::vector<bool> reaches = upstream_of(status, stage);
  timestamp furthest = start_of_time;
  for (std::size_t index = 0; index <= stage; ++index) {
    if (!reaches[index]) continue;
    for (const instance_status& instance : status.stages[index].instances) {
      for (const partition_status& each : instance.partitions)
        furthest = std::max(furthest, each.watermark);
    }
  }
  return furthest;
}

bool is_silent(const open_partition& each) {
  return each.status->state == partition_state::waiting &&
         each.status->silent_for >= notable_silence;
}

finding not_running(const job_view& job) {
  const std::string cause{name_of(job.status.phase)};
  if (const std::string& awaited = job.status.awaited_workers; !awaited.empty())
    return {{cause, "", "The job is waiting for " + awaited + " to join.", true}};
  switch (job.status.phase) {
  case job_phase::starting: return {{cause, "", "The job is starting, and restoring any state."}};
  case job_phase::stopped: return {{cause, "", "The job has stopped; run it again to resume."}};
  case job_phase::finished: return {{cause, "", "The job has finished."}};
  case job_phase::failed: return {{cause, "", "The job has failed: " + job.status.last_failure}};
  case job_phase::recovering:
    return {{cause, "", "The job is going back to its last checkpoint: " + job.status.last_failure,
             true}};
  default: return std::nullopt;
  }
}

finding outside_trouble(const job_view& job) {
  for (const stage_status& stage : job.status.stages) {
    const std::string trouble = total_of(stage).trouble;
    if (trouble.empty()) continue;
    if (stage.type == "net_changes") {
      const std::string view = stage.name.substr(0, stage.name.find('/'));
      return {{"unavailable", stage.name, fmt::format("The view '{}' is held: {}.", view, trouble),
               true}};
    }
    return {{"unavailable", stage.name,
             fmt::format("The {} cannot go on ({}); it keeps trying, and loses nothing if that is "
                         "put right.",
                         called(stage), trouble),
             true}};
  }
  return std::nullopt;
}

finding checkpoint_held_up(const job_view& job) {
  const checkpoint_status& checkpoints = job.status.checkpoints;
  if (checkpoints.pending_for < slow_checkpoint) return std::nullopt;
  const auto& missing = checkpoints.waiting_for;
  const std::size_t shown = std::min<std::size_t>(missing.size(), 4);
  const std::string cause =
      missing.empty()
          ? "to be stored and published; check the disks of the state folder and the sinks"
          : fmt::format(R"(for {}{}; behind a slow stage, checkpoint mode = "unaligned" lets it )"
                        "overtake the queued rows",
                        fmt::join(std::span{missing}.first(shown), ", "),
                        shown < missing.size() ? " and others" : "");
  return {{"slow_checkpoint", "",
           fmt::format("Output appears at checkpoints, and the current one has waited {} {}.",
                       rough_duration(checkpoints.pending_for), cause),
           true}};
}

finding silent_partition(const job_view& job) {
  for (std::size_t index = 0; index < job.status.stages.size(); ++index) {
    if (!job.facts[index].stateful || ignores_time(job.status.stages[index])) continue;
    const auto open = partitions_behind(job.status, index);
    if (open.empty() || !is_silent(open.front())) continue;
    const partition_status& slowest = *open.front().status;
    const stage_facts& facts = job.facts[open.front().source];
    if (facts.has_wall_clock_lag) continue;

    const std::string& source = job.status.stages[open.front().source].name;
    const bool others_ahead = furthest_partition(job.status, index) > slowest.watermark;
    std::string remedy =
        others_ahead ? fmt::format("set idle_after on '{}' to go on without it", source)
                     : "no other input is ahead of it, so idle_after alone would release nothing; "
                       "set wall_clock_lag to move time on while traffic stops";
    if (facts.has_idle_after) remedy = "its idle_after will release it";
    return {
        {"silent_partition", source,
         fmt::format("The {} is waiting for {} of source '{}', which has been silent for {} and "
                     "holds the watermark at {}; {}.",
                     called(job.status.stages[index]), slowest.name, source,
                     rough_duration(slowest.silent_for), watermark_text(slowest.watermark), remedy),
         !facts.has_idle_after && total_of(job.status.stages[index]).state_rows > 0}};
  }
  return std::nullopt;
}

finding rows_set_aside(const job_view& job) {
  for (const stage_status& stage : job.status.stages) {
    const stage_totals source = total_of(stage);
    const std::uint64_t read = source.counter("read");
    if (!source.is_source() || read < telling_rows) continue;
    if (source.counter("late") > read / 10) {
      return {
          {"late_rows", stage.name,
           fmt::format("Of {} of source '{}', {} were late. {}", counted(read, "row"), stage.name,
                       with_commas(source.counter("late")), remedy_for_late_rows(stage))}};
    }
    if (source.counter("bad") > read / 10) {
      return {{"bad_rows", stage.name,
               fmt::format(R"(Of {0} of source '{1}', {2} were bad; add a sink from "{1}.bad" to )"
                           "see why.",
                           counted(read, "row"), stage.name, with_commas(source.counter("bad")))}};
    }
  }
  return std::nullopt;
}

finding no_watermark(const job_view& job) {
  for (std::size_t index = 0; index < job.status.stages.size(); ++index) {
    if (!job.facts[index].stateful || job.loads[index].rows_out > 0) continue;
    for (const open_partition& each : partitions_behind(job.status, index)) {
      if (job.facts[each.source].has_max_delay) continue;
      const std::string& source = job.status.stages[each.source].name;
      return {{"no_watermark", source,
               fmt::format("The {} is waiting for source '{}' to end, because that has no "
                           "max_delay; unless it is a static table, set one to get results sooner.",
                           called(job.status.stages[index]), source)}};
    }
  }
  return std::nullopt;
}

diagnosis describe_bottleneck(const job_view& job, std::size_t index) {
  const stage_status& stage = job.status.stages[index];
  const stage_load& load = job.loads[index];
  const std::string start =
      fmt::format("The {} is the bottleneck, at {} rows/s", called(stage),
                  rough_count(stage.inputs.empty() ? load.rows_out : load.rows_in));

  const auto total = static_cast<double>(total_of(stage).rows_in);
  for (const instance_status& instance : stage.instances) {
    const double share = instance.hot_key_share * static_cast<double>(instance.rows_in) / total;
    if (instance.hot_key.empty() || !(share >= 0.25)) continue;
    return {
        "hot_key", stage.name,
        fmt::format("{}, and key '{:.80}' has about {:.0f}% of its input; one key is handled by "
                    "one instance, so filter it out or add a column to the key.",
                    start, instance.hot_key, share * 100)};
  }
  const char* remedy = job.facts[index].paced ? "raise or remove its rate"
                       : stage.inputs.empty() ? "split its input, so that more instances can read"
                       : stage.type == "sink" ? "write fewer columns, or to a faster destination"
                                              : "raise --parallelism if cores are free";
  return {"bottleneck", stage.name, fmt::format("{}; {}.", start, remedy)};
}

finding bottleneck(const job_view& job) {
  constexpr double saturated = 0.5;
  const auto& stages = job.status.stages;
  const auto is_blocked = [&](std::size_t index) { return job.loads[index].blocked >= saturated; };

  // Backpressure spreads upstream, so its cause is a stage that is waited for and does not wait.
  std::optional<std::size_t> worst;
  const auto weight = [&](std::size_t index) {
    const bool waited_for = std::ranges::any_of(stages[index].inputs, is_blocked);
    return std::pair{waited_for, job.facts[index].paced && waited_for ? 1 : job.loads[index].busy};
  };
  for (std::size_t index = 0; index < stages.size(); ++index) {
    if (is_blocked(index) || weight(index) < std::pair{false, 0.8}) continue;
    if (!worst || weight(index) > weight(*worst)) worst = index;
  }
  return worst ? finding{describe_bottleneck(job, *worst)} : std::nullopt;
}

finding nothing_passes(const job_view& job) {
  for (const stage_status& stage : job.status.stages) {
    const stage_totals total = total_of(stage);
    if (total.is_source() || total.is_sink() || total.rows_out > 0 ||
        total.rows_in < telling_rows) {
      continue;
    }
    const char* remedy = stage.type.ends_with("join")
                             ? "check that both inputs have the same keys, and times in one unit"
                         : total.state_rows > 0 ? "results come as the watermark moves on"
                                                : "check its conditions";
    return {{"no_results", stage.name,
             fmt::format("The {} has had {} and made none, with the watermark at {}; {}.",
                         called(stage), counted(total.rows_in, "row"),
                         watermark_text(total.watermark), remedy)}};
  }
  return std::nullopt;
}

diagnosis all_is_well(const job_view& job) {
  double rate = 0;
  for (std::size_t index = 0; index < job.loads.size(); ++index) {
    if (job.status.stages[index].inputs.empty()) rate += job.loads[index].rows_out;
  }
  if (rate == 0)
    return {"caught_up", "", "The job has read all there is, and is waiting for more."};
  return {"flowing", "",
          fmt::format("The job is keeping up with its input, at {} rows/s.", rough_count(rate))};
}

} // namespace

diagnosis diagnose(const job_view& job) {
  constexpr std::array rules{not_running,    outside_trouble, checkpoint_held_up, silent_partition,
                             rows_set_aside, no_watermark,    bottleneck,         nothing_passes};
  for (const auto rule : rules) {
    if (auto found = rule(job)) return std::move(*found);
  }
  return all_is_well(job);
}

} // namespace weir
