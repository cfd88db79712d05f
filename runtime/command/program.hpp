#pragma once

#include <weir/runtime/execution/run_options.hpp>
#include <weir/runtime/frontends/job_file/optional_readers.hpp>

#include <functional>

namespace weir {

/// The command line of a C++ program whose job is built in: that of `weir` without the job file.
/// No command means `run`. Returns the exit status. `build` is called inside the error handling.
int run_program(const std::string& job_name, const std::function<logical::job()>& build,
                const run_options& defaults, int argc, const char* const* argv);

/// The `weir` command itself. Returns the exit status.
int run_weir(int argc, const char* const* argv, const optional_readers& readers);

} // namespace weir
