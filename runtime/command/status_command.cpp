#if WEIR_WITH_HTTP

#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/http/status_server.hpp>

namespace weir {
namespace {

int print_status(invocation& call) {
  const host_port job = call.values().address("ADDRESS").value();
  const char* page = call.values().has("--json") ? "/api/status" : "/status";
  print_result(
      printable(fetch_status_page(job.host, job.port, page, environment_variable(token_variable))));
  return 0;
}

} // namespace

command status_command() {
  return {.name = "status",
          .summary = "Say what a running job is doing, and what it is waiting for",
          .parameters = {{.name = "ADDRESS", .help = "The HOST:PORT that the job got as --http"},
                         {"--json", "", "Print /api/status instead"}},
          .run = print_status};
}

} // namespace weir

#endif
