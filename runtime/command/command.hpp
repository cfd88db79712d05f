#pragma once

// To add a command, describe it in a file of its own, declare it here and list it in command.cpp.
// To add a flag, list it in its command. Parsing, help, manual and completion all follow from that.

#include <string>
#include <vector>

namespace weir {

class invocation;

/// A flag such as `--report`, or an operand such as `STATE_DIR`. Operands are required.
struct parameter {
  std::string name;

  /// What help calls a flag's value; empty for a switch.
  std::string value;

  std::string help;

  /// The values that it admits, if not any.
  std::vector<std::string> choices;

  bool repeats = false;

  [[nodiscard]] bool is_flag() const { return name.starts_with("--"); }
};

struct command {
  std::string name;
  std::string summary;

  /// `weir` gives it the operand JOB; a C++ program gives it its own job.
  bool takes_job = false;

  /// Whether C++ programs have it too.
  bool in_programs = true;

  std::vector<parameter> parameters;

  /// Returns the exit status, or throws.
  int (*run)(invocation&) = nullptr;
};

/// The commands of `weir`, or of a C++ program, each with all its parameters.
std::vector<command> all_commands(bool job_is_built_in);

/// The flags that `invocation::job` applies: those that decide what a run resumes from.
std::vector<parameter> state_flags();

/// Such as `1.0.0`.
std::string version();

command run_command();
command sql_command();
command worker_command();
command certs_command();
command check_command();
command explain_command();
command chaos_command();
command status_command();
command inspect_command();
command backup_command();
command drop_slot_command();
command graph_command();
command init_command();
command manual_command();
command completion_command();

} // namespace weir
