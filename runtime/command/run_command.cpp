#include <weir/runtime/command/cluster_commands.hpp>
#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/command/run_monitor.hpp>
#include <weir/runtime/command/signals.hpp>
#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/execution/lease_keeper.hpp>
#include <weir/runtime/monitor/report.hpp>
#include <weir/serialization/base/error.hpp>

#include <fstream>
#include <system_error>

namespace weir {
namespace {

/// The file of `--report`, if there is one.
class report_file {
public:
  /// A path that cannot work is refused before the job has run for hours.
  explicit report_file(std::optional<std::string> path) : path_{std::move(path)} {
    if (path_ && !std::ofstream{*path_, std::ios::app}) fail(errc::invalid_job);
  }

  void write(const job_status& status) const {
    if (path_ && !(std::ofstream{*path_} << report_json(status) << std::flush)) fail(errc::io);
  }

private:
  [[noreturn]] void fail(errc code) const {
    throw error{code, "cannot write the report " + path_.value_or("") + ": " +
                          std::generic_category().message(errno)};
  }

  std::optional<std::string> path_;
};

/// Until the job ends: passes on a request to stop, keeps `watch` fresh, and shows what it sees.
void attend(execution& running, job_watch& watch, console& messages,
            const std::function<void(log_level, const std::string&)>& log) {
  using namespace std::chrono_literals;
  constexpr duration tick = 100ms;
  const unsigned ticks_per_look = messages.shows_progress() ? 2 : 5;
  bool stopping = false;
  // What the sources had counted before this run is not recent.
  watch.observe(running.status());
  for (unsigned ticks = 0; !running.wait_for(tick); ++ticks) {
    if (!stopping && stop_signals::received()) {
      stopping = true;
      messages.info("Stopping after a checkpoint; interrupt again to end at once.");
      running.stop();
    }
    if (ticks % ticks_per_look != 0) continue;
    if (const auto complaint = watch.observe(running.status())) log(log_level::warning, *complaint);
    if (messages.shows_progress())
      messages.progress(progress_line(*watch.view(clearance::figures)));
  }
  messages.progress("");
}

/// Leaves the last figures in `outcome`, also when it throws.
void run_to_end(invocation& call, job_definition& job, run_monitor& monitor, job_status& outcome) {
  const arguments& values = call.values();
  job.options.fresh = job.options.fresh || values.has("--fresh");
  job.options.once = job.options.once || values.has("--once");
  job.options.parallelism =
      values.number("--parallelism", 1, key_groups).value_or(job.options.parallelism);
  coordinate_if_asked(call, job);
  monitor.attach(job);

  const stop_signals signals;
  job.options.interrupted = stop_signals::received;
  job.options.standby = job.options.standby || values.has("--standby");
  for (;;) {
    if (job.options.standby) monitor.watch().stand_by();
    try {
      execution running{job.graph, job.options};
      attend(running, monitor.watch(), call.messages(), job.options.log);
      outcome = running.status();
      outcome = running.wait();
      return;
    } catch (const deposed&) {
      if (!job.options.standby) throw;
      call.messages().warn(
          "another run has taken over the job, or may reach its workers; standing by again");
    }
  }
}

int run_job(invocation& call) {
  const report_file report{call.values().text("--report")};
  job_definition job;
  job_status outcome;
  std::optional<run_monitor> monitor;
  try {
    job_watch& watch = monitor.emplace(call).watch();
    call.wait_for_inputs([&watch](const std::string& reason) { watch.note_outage(reason); });
    job = call.job();
    run_to_end(call, job, *monitor, outcome);
  } catch (const std::exception& failure) {
    outcome.phase = job_phase::failed;
    outcome.last_failure = job.variables.conceal(failure.what());
    if (outcome.checkpoints.completed > 0) call.messages().figures(run_summary(outcome) + '\n');
    try {
      report.write(outcome);
    } catch (const error& lesser) {
      call.messages().warn(lesser.what());
    }
    // The status refers to the log, which would otherwise have the reason only at the exit.
    if (call.values().has("--http-linger")) call.messages().warn(outcome.last_failure);
    if (monitor) monitor->show_end(outcome);
    throw;
  }
  call.messages().figures(run_summary(outcome));
  report.write(outcome);
  monitor->show_end(outcome);
  return 0;
}

} // namespace

command run_command() {
  std::vector<parameter> flags{
      {"--parallelism", "N", "Instances of each operator (default: one for each core)"},
      {"--fresh", "", "Discard this job's state and its own earlier output first"},
      {"--once", "", "Take what endless sources hold now, commit, and exit with windows open"},
      {"--standby", "", "Wait, and take over from the mirror when the run that leads is gone"},
      {"--report", "FILE", "Write the run's figures there as JSON, also if it fails"},
  };
  for (parameter& flag : monitor_flags()) flags.push_back(std::move(flag));
  for (parameter& flag : coordinator_flags()) flags.push_back(std::move(flag));
  for (parameter& flag : state_flags()) flags.push_back(std::move(flag));
  return {.name = "run",
          .summary = "Run a job, or resume it from its last checkpoint",
          .takes_job = true,
          .parameters = std::move(flags),
          .run = run_job};
}

} // namespace weir
