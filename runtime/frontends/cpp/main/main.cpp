// In a folder of its own, so that even in a unity build only a program that calls `main` links the
// command line.

#include <weir/runtime/command/program.hpp>
#include <weir/runtime/frontends/cpp/planner.hpp>

namespace weir {

int main(const graph& job, int argc, const char* const* argv, const run_options& defaults) {
  return run_program(
      job.name(), [&] { return plan_of(job); }, with_state_dir(defaults, job), argc, argv);
}

} // namespace weir
