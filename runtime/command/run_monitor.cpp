#include <weir/runtime/command/run_monitor.hpp>

#include <weir/runtime/command/signals.hpp>
#include <weir/serialization/base/error.hpp>

#if WEIR_WITH_HTTP
#include <weir/runtime/monitor/http/status_server.hpp>
#endif

#include <thread>

namespace weir {

std::vector<parameter> monitor_flags() {
#if WEIR_WITH_HTTP
  return {
      {"--http", "HOST:PORT", "Serve the dashboard, /metrics, /api/status and /healthz"},
      {"--http-linger", "SECONDS", "Go on serving this long after the job has finished or failed"}};
#else
  return {};
#endif
}

run_monitor::run_monitor(invocation& call) {
  const arguments& values = call.values();
  linger_ = std::chrono::seconds{values.number("--http-linger", 0, 7 * 86400).value_or(0)};
#if WEIR_WITH_HTTP
  std::optional<host_port> address = values.address("--http");
  if (!address && values.has("--http-linger"))
    throw error{errc::invalid_job, "--http-linger needs --http HOST:PORT"};
  if (!address) return;
  server_ = std::make_shared<status_server>(address->host, address->port,
                                            environment_variable(token_variable), *watch_);
  address->port = server_->port();
  call.messages().figures("Dashboard at http://" + address->text() + "/");
#endif
}

void run_monitor::attach(job_definition& job) {
  const concealer conceal = [variables = job.variables](const std::string& text) {
    return variables.conceal(text);
  };
  job_facts facts{job.name, stage_facts_of(job.graph, conceal)};
  if (server_) facts.views = view_facts_of(job.steps, job.graph, conceal);
  watch_->describe(std::move(facts), conceal);

  // Before the job has figures, its log is all that tells of it.
  job.options.log = [watch = watch_, log = std::move(job.options.log)](log_level level,
                                                                       const std::string& text) {
    watch->note_outage(outage_in(text).value_or(""));
    log(level, text);
  };
}

void run_monitor::show_end([[maybe_unused]] const job_status& outcome) {
#if WEIR_WITH_HTTP
  if (!server_) return;
  // Whoever sees the end and then sends a signal must not change the exit status.
  const stop_signals signals;
  watch_->observe(outcome);
  const auto ended = std::chrono::steady_clock::now();
  const auto lingers = [&] {
    return outcome.phase != job_phase::stopped && !stop_signals::received() &&
           std::chrono::steady_clock::now() - ended < linger_;
  };
  while (server_->has_waiting_viewer() || lingers())
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
#endif
}

} // namespace weir
