#pragma once

#include <weir/runtime/command/arguments.hpp>
#include <weir/runtime/command/console.hpp>
#include <weir/runtime/frontends/job_file/job_file.hpp>

namespace weir {

/// One use of one command: what it was given, and its ways to the user and the job.
class invocation {
public:
  /// `built_in` makes the job of a C++ program, and is unset in `weir` itself.
  invocation(std::string program, arguments values, console& messages,
             std::function<job_definition()> built_in, optional_readers readers);

  /// The words that start this program, for messages that say what to run.
  [[nodiscard]] const std::string& program() const { return program_; }

  [[nodiscard]] const arguments& values() const { return values_; }
  console& messages() { return *messages_; }
  [[nodiscard]] bool job_is_built_in() const { return built_in_ != nullptr; }

  /// From now on, loading a job waits for inputs that are down, and tells `on_outage` why.
  void wait_for_inputs(std::function<void(const std::string&)> on_outage);

  /// Loads the job, applies the `state_flags`, shows its warnings, and directs its log here.
  job_definition job();

  /// The same for a job file that came from elsewhere, or whose inputs are in other files.
  job_definition job(const job_text& text, file_system& files);

  /// The same for a text that `read` reads.
  job_definition job(const job_text& text, const job_reader& read);

  /// A worker's job: the program's own, or else the one that the coordinator has sent.
  job_definition job_from(const std::string& bundle);

private:
  job_definition adopt(job_definition job);

  std::string program_;
  arguments values_;
  console* messages_;
  std::function<job_definition()> built_in_;
  optional_readers readers_;
  outage_handler on_outage_;
};

} // namespace weir
