#include <weir/runtime/command/program.hpp>

#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/command/signals.hpp>
#include <weir/runtime/lowering/lower.hpp>
#include <weir/serialization/base/error.hpp>

#include <malloc.h>

namespace weir {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_refused = 2;

std::vector<std::string> words_after_name(int argc, const char* const* argv) {
  return argc > 1 ? std::vector<std::string>(argv + 1, argv + argc) : std::vector<std::string>{};
}

/// Batches come and go by the megabyte, and glibc would hand each back to the kernel and fault it
/// in again. Only a program that owns its process may change that.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
}

int dispatch(const std::string& program, const std::string& about, std::vector<std::string> words,
             const std::function<job_definition()>& built_in,
             const optional_readers& readers = {}) {
  keep_freed_memory();
  const write_signals_ignored ignored;
  console messages;
  try {
    const std::vector<command> commands = all_commands(built_in != nullptr);
    command_line line = parse_command_line(program, about, commands, std::move(words));
    if (line.chosen == nullptr) {
      print_result(line.answer);
      return 0;
    }
    if (line.values.text("--log-format") == "json") messages.use_json();
    invocation call{program, std::move(line.values), messages, built_in, readers};
    return line.chosen->run(call);
  } catch (const error& failure) {
    messages.fail(failure.what());
    const bool refused =
        failure.code() == errc::invalid_job || failure.code() == errc::incompatible_state;
    return refused ? exit_refused : exit_failed;
  } catch (const std::bad_alloc&) {
    messages.fail("out of memory; lower the job's `memory`, so that more state stays on disk");
  } catch (const std::exception& failure) {
    messages.fail(failure.what());
  }
  return exit_failed;
}

} // namespace

int run_program(const std::string& job_name, const std::function<logical::job()>& build,
                const run_options& defaults, int argc, const char* const* argv) {
  std::vector<std::string> words = words_after_name(argc, argv);
  const bool names_command =
      !words.empty() && (!words[0].starts_with('-') || words[0] == "--help" || words[0] == "-h" ||
                         words[0] == "--version");
  if (!names_command) words.insert(words.begin(), "run");
  return dispatch(argc > 0 ? argv[0] : job_name,
                  "The weir job '" + job_name + "'. With no command, it runs.", std::move(words),
                  [&] {
                    job_definition job{.name = job_name, .steps = build(), .options = defaults};
                    job.graph = lower(job.steps);
                    return job;
                  });
}

int run_weir(int argc, const char* const* argv, const optional_readers& readers) {
  return dispatch("weir",
                  "Joins and windows event streams, exactly once and with repeatable results.",
                  words_after_name(argc, argv), nullptr, readers);
}

} // namespace weir
