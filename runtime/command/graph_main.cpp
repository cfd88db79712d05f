#include <weir/runtime/command/program.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>

namespace weir {

int main(const graph& job, int argc, const char* const* argv, const run_options& defaults) {
  return run_program(
      job.name(), [&] { return logical_plan_of(job); }, with_state_dir(defaults, job), argc, argv);
}

} // namespace weir
