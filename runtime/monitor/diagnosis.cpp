// Each rule looks for one kind of cause. They run in the order in which one cause explains the
// next: a database that is down also holds up checkpoints and makes its sink look slow.

#include <weir/runtime/monitor/diagnosis.hpp>

#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace weir {
namespace {

constexpr duration slow_checkpoint = std::chrono::seconds{5};

/// For how long a cause is still shown when its rule no longer finds it.
constexpr duration afterglow = std::chrono::seconds{3};

/// For how long a rollback is told of, so that a job which fails over and over never looks well.
constexpr duration recent_rollback = std::chrono::seconds{20};

/// Fewer rows than this, or a shorter time, say too little about a stage that has made none.
constexpr std::uint64_t telling_rows = 100;
constexpr duration telling_time = std::chrono::seconds{3};

/// The order in which causes are shown.
constexpr std::array cause_order{"unavailable",  "worker_silent",    "no_input",   "bottleneck",
                                 "hot_key",      "silent_partition", "late_rows",  "bad_rows",
                                 "no_watermark", "slow_checkpoint",  "no_results", "rolled_back"};

std::ptrdiff_t place_of(const diagnosis& each) {
  return std::ranges::find(cause_order, each.cause) - cause_order.begin();
}

std::optional<diagnosis> not_running(const job_view& job) {
  const auto say = [&](severity level, std::string text, bool stuck = false) {
    return diagnosis{std::string{job.phase()}, level, {}, std::move(text), stuck};
  };
  if (!job.before_run.outage.empty()) {
    return {{"unavailable",
             severity::error,
             {},
             fmt::format("The job cannot start ({}); it keeps trying.", job.before_run.outage),
             true}};
  }
  if (job.before_run.standby) {
    return say(severity::note, "This process is standing by, and takes over from the mirror when "
                               "the run that leads is gone.");
  }
  const std::string& failure = job.status.last_failure;
  switch (job.status.phase) {
  case job_phase::stopped:
    return say(severity::note, "The job has stopped; run it again to resume.");
  case job_phase::finished:
    return say(severity::ok, "The job has finished, and all its output is committed.");
  case job_phase::failed: return say(severity::error, "The job has failed: " + failure);
  default: break;
  }
  if (const std::string& awaited = job.status.awaited_workers; !awaited.empty()) {
    const std::string why =
        job.status.phase == job_phase::recovering ? " It has rolled back: " + failure : "";
    return say(severity::warning, "The job is waiting for " + awaited + " to join." + why, true);
  }
  if (job.status.phase == job_phase::starting)
    return say(severity::note, "The job is starting, and restoring any state.");
  if (job.status.phase != job_phase::recovering) return std::nullopt;
  return say(severity::warning, "The job is going back to its last checkpoint: " + failure, true);
}

void find_outages(inquiry& ask) {
  for (std::size_t index = 0; index < ask.stages(); ++index) {
    const stage_status& stage = ask.stage(index);
    const std::string trouble = total_of(stage).trouble;
    if (trouble.empty()) continue;
    const std::string text =
        stage.type == "net_changes"
            ? fmt::format("The view '{}' is held: {}.", stage.name.substr(0, stage.name.find('/')),
                          trouble)
            : fmt::format("The {} cannot go on ({}); it keeps trying, and loses nothing if that is "
                          "put right.",
                          ask.called(index), trouble);
    ask.found.push_back({"unavailable", severity::error, index, text, true});
  }
}

/// One task that does not answer is busy. When none of a worker's does, it is the worker.
void find_silent_workers(inquiry& ask) {
  for (const worker_status& worker : ask.job.status.workers) {
    std::size_t tasks = 0;
    duration unheard = duration::max();
    for (std::size_t index = 0; index < ask.stages(); ++index) {
      const std::vector<duration>& waits = ask.job.loads[index].unheard_for;
      for (std::size_t instance = 0; instance < waits.size(); ++instance) {
        if (ask.stage(index).instances[instance].node != worker.node) continue;
        unheard = std::min(unheard, waits[instance]);
        ++tasks;
      }
    }
    if (tasks < 2 || unheard < notable_wait_for_report) continue;
    ask.found.push_back(
        {"worker_silent",
         severity::error,
         {},
         fmt::format("No task of worker {} ({}) has answered for {}; it is frozen, overloaded or "
                     "cut off. If it is lost, the job rolls back and goes on without it.",
                     worker.node, worker.address, rough_duration(unheard)),
         true});
    return;
  }
}

void find_slow_checkpoint(inquiry& ask) {
  const checkpoint_status& checkpoints = ask.job.status.checkpoints;
  if (checkpoints.pending_for < slow_checkpoint || ask.first_found("unavailable") != nullptr)
    return;
  const auto& missing = checkpoints.waiting_for;
  const std::size_t shown = std::min<std::size_t>(missing.size(), 4);
  const std::string cause =
      missing.empty()
          ? "to be stored and published; check the disks of the state folder and the sinks"
          : fmt::format(R"(for {}{}; behind a slow stage, checkpoint mode = "unaligned" lets it )"
                        "overtake the queued rows",
                        fmt::join(std::span{missing}.first(shown), ", "),
                        shown < missing.size() ? " and others" : "");
  // Behind a bottleneck it is no news, only the price.
  const bool explained =
      ask.first_found("bottleneck") != nullptr || ask.first_found("hot_key") != nullptr;
  ask.found.push_back(
      {"slow_checkpoint",
       explained ? severity::note : severity::warning,
       {},
       fmt::format("Output appears at checkpoints, and the current one has waited {} {}.",
                   rough_duration(checkpoints.pending_for), cause),
       true});
}

void find_stages_without_results(inquiry& ask) {
  for (std::size_t index = 0; ask.job.phase_for >= telling_time && index < ask.stages(); ++index) {
    const stage_totals total = total_of(ask.stage(index));
    if (total.is_source() || total.is_sink() || total.rows_out > 0 || total.rows_in < telling_rows)
      continue;
    const std::vector<bool> feeds = ask.feeding(index);
    const auto explains = [&](const diagnosis& each) { return each.stage && feeds[*each.stage]; };
    if (std::ranges::any_of(ask.found, explains)) continue;
    const bool is_join = total.type.ends_with("join");
    const bool only_waits = !is_join && total.state_rows > 0;
    const char* remedy = is_join
                             ? "check that both inputs have the same keys, and times in one unit"
                         : only_waits ? "results come as the watermark moves on"
                                      : "check its conditions";
    ask.found.push_back(
        {"no_results", only_waits ? severity::note : severity::warning, index,
         fmt::format("The {} has had {} and made none, with the watermark at {}; {}.",
                     ask.called(index), counted(total.rows_in, "row"),
                     watermark_text(total.watermark), remedy)});
  }
}

void find_recent_rollback(inquiry& ask) {
  if (ask.job.since_recovery.value_or(recent_rollback) >= recent_rollback) return;
  ask.found.push_back({"rolled_back",
                       severity::warning,
                       {},
                       fmt::format("The job runs again after rollback {} of this run: {}",
                                   ask.job.status.recoveries, ask.job.status.last_failure)});
}

diagnosis all_is_well(const job_view& job) {
  double rate = 0;
  for (std::size_t index = 0; index < job.loads.size(); ++index) {
    if (job.status.stages[index].inputs.empty()) rate += job.loads[index].rows_out;
  }
  if (rate == 0) {
    return {
        "caught_up", severity::ok, {}, "The job has read all there is, and is waiting for more."};
  }
  return {"flowing",
          severity::ok,
          {},
          fmt::format("The job is keeping up with its input, at {} rows/s.", rough_count(rate))};
}

bool is_overload(const diagnosis& each) {
  return each.cause == "bottleneck" || each.cause == "hot_key";
}

/// Whether `newer` takes the place of `older` at once. Backpressure has one start at a time.
bool replaces(const diagnosis& newer, const diagnosis& older) {
  if (older.cause == "silent_partition" && is_overload(newer)) return true;
  if (is_overload(older) && newer.cause == "worker_silent") return true;
  if (newer.stage != older.stage) return newer.cause == "bottleneck" && older.cause == newer.cause;
  return newer.cause == older.cause ||
         (is_overload(older) && (is_overload(newer) || newer.cause == "unavailable"));
}

} // namespace

bool inquiry::was_shown(std::string_view cause, std::size_t index) const {
  return std::ranges::any_of(
      shown, [&](const diagnosis& each) { return each.cause == cause && each.stage == index; });
}

const diagnosis* inquiry::first_found(std::string_view cause) const {
  const auto first = std::ranges::find(found, cause, &diagnosis::cause);
  return first == found.end() ? nullptr : &*first;
}

std::string inquiry::called(std::size_t index) const {
  return fmt::format("{} '{}'", stage(index).type, stage(index).name);
}

std::vector<bool> inquiry::feeding(std::size_t last) const {
  std::vector<bool> reaches(stages());
  reaches[last] = true;
  for (std::size_t index = last + 1; index-- > 0;) {
    if (!reaches[index]) continue;
    for (const std::size_t input : stage(index).inputs) reaches[input] = true;
  }
  return reaches;
}

std::vector<diagnosis> diagnostician::diagnose(const job_view& job) {
  inquiry ask{job, {}};
  if (const std::optional<diagnosis> phase = not_running(job)) {
    standing_.clear();
    // A sink that is down can keep a job from starting.
    if (job.status.phase <= job_phase::recovering) find_outages(ask);
    ask.found.push_back(*phase);
    return std::move(ask.found);
  }

  for (const standing_cause& each : standing_) ask.shown.push_back(each.found);
  for (const auto rule :
       {find_outages, find_silent_workers, find_missing_input, find_bottlenecks,
        find_silent_partitions, find_rows_set_aside, find_missing_watermarks, find_slow_checkpoint,
        find_stages_without_results, find_recent_rollback}) {
    rule(ask);
  }
  const duration now = job.status.elapsed;
  std::erase_if(standing_, [&](const standing_cause& older) {
    return now - older.last_seen >= afterglow ||
           std::ranges::any_of(
               ask.found, [&](const diagnosis& newer) { return replaces(newer, older.found); });
  });
  for (diagnosis& each : ask.found) standing_.push_back({std::move(each), now});
  std::ranges::stable_sort(standing_, {}, [](const standing_cause& each) {
    return std::pair{place_of(each.found), each.found.stage};
  });

  std::vector<diagnosis> all;
  all.reserve(standing_.size());
  for (const standing_cause& each : standing_) all.push_back(each.found);
  if (all.empty()) all.push_back(all_is_well(job));
  return all;
}

} // namespace weir
