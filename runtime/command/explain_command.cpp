#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/lowering/explain.hpp>
#include <weir/runtime/monitor/figures.hpp>

namespace weir {
namespace {

int print_plan(invocation& call) {
  const job_definition job = call.job();
  print_result(printable(job.variables.conceal(explain(job.steps))));
  return 0;
}

} // namespace

command explain_command() {
  return {.name = "explain",
          .summary = "Print a job's plan: each step's columns, changes, keys and state",
          .takes_job = true,
          .run = print_plan};
}

} // namespace weir
