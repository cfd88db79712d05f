#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/execution/execution.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

int drop_slots(invocation& call) {
  const job_definition job = call.job();
  std::string said;
  for (const std::string& name : discard_sources(job.graph, job.options))
    said += fmt::format("Dropped {}.\n", name);
  print_result(printable(said.empty() ? "The job has no replication slot.\n" : said));
  return 0;
}

} // namespace

command drop_slot_command() {
  return {.name = "drop-slot",
          .summary = "Drop a stopped job's replication slots, so that PostgreSQL frees their log",
          .takes_job = true,
          .parameters = {{"--state-dir", "DIR", "Its checkpoints are here, whatever the job says"}},
          .run = drop_slots};
}

} // namespace weir
