#pragma once

#include <weir/runtime/frontends/job_file/job_variables.hpp>

#include <memory>
#include <mutex>
#include <string>

namespace spdlog {
class logger;
}

namespace weir {

/// Writes a command's result to standard output. Throws `io` if that fails.
void print_result(std::string_view text);

/// Standard error: messages, and below them on a terminal one line of progress. Any thread may
/// call.
class console {
public:
  console();

  void use_json();

  /// Keeps the values of these variables out of every later message.
  void conceal(job_variables variables);

  void info(const std::string& message);
  void warn(const std::string& message);
  void fail(const std::string& message);

  /// For text that holds nothing from the job file but names, so that a count which happens to
  /// equal a variable's value stays readable.
  void figures(const std::string& message);

  [[nodiscard]] bool shows_progress() const { return terminal_; }

  /// Replaces the line of progress. An empty one removes it.
  void progress(const std::string& line);

private:
  void write(int level, const std::string& message);
  void erase_progress();

  std::mutex mutex_;
  std::shared_ptr<spdlog::logger> plain_;
  std::shared_ptr<spdlog::logger> labelled_;
  job_variables variables_;
  bool json_ = false;
  bool terminal_;
  bool progress_shown_ = false;
};

} // namespace weir
