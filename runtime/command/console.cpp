#include <weir/runtime/command/console.hpp>

#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/json_text.hpp>
#include <weir/serialization/base/error.hpp>

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>

#include <cstdio>
#include <system_error>
#include <unistd.h>

namespace weir {
namespace {

std::shared_ptr<spdlog::logger> make_stderr_logger(const std::string& pattern, bool colored) {
  auto logger = std::make_shared<spdlog::logger>(
      "weir", std::make_shared<spdlog::sinks::ansicolor_stderr_sink_mt>(
                  colored ? spdlog::color_mode::always : spdlog::color_mode::never));
  logger->set_pattern(pattern, spdlog::pattern_time_type::utc);
  return logger;
}

} // namespace

void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw error{errc::io,
                "cannot write to standard output: " + std::generic_category().message(errno)};
  }
}

console::console()
    : terminal_{isatty(STDERR_FILENO) == 1 && environment_variable("TERM") != "dumb"} {
  plain_ = make_stderr_logger("%v", false);
  labelled_ = make_stderr_logger("%^%l:%$ %v", terminal_ && !environment_variable("NO_COLOR"));
}

void console::use_json() {
  const std::scoped_lock lock{mutex_};
  plain_ = labelled_ =
      make_stderr_logger(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})", false);
  json_ = true;
  terminal_ = false;
}

void console::conceal(job_variables variables) {
  const std::scoped_lock lock{mutex_};
  variables_ = std::move(variables);
}

void console::info(const std::string& message) {
  const std::scoped_lock lock{mutex_};
  write(spdlog::level::info, variables_.conceal(message));
}

void console::warn(const std::string& message) {
  const std::scoped_lock lock{mutex_};
  write(spdlog::level::warn, variables_.conceal(message));
}

void console::fail(const std::string& message) {
  const std::scoped_lock lock{mutex_};
  write(spdlog::level::err, variables_.conceal(message));
}

void console::figures(const std::string& message) {
  const std::scoped_lock lock{mutex_};
  write(spdlog::level::info, message);
}

void console::progress(const std::string& line) {
  const std::scoped_lock lock{mutex_};
  erase_progress();
  if (!terminal_ || line.empty()) return;
  // With wrapping off, a line that is too long still takes one row, and so can be erased.
  static_cast<void>(std::fputs(("\x1b[?7l" + printable(line) + "\x1b[?7h").c_str(), stderr));
  progress_shown_ = true;
}

void console::write(int level, const std::string& message) {
  erase_progress();
  const std::string text = json_ ? json_text(boost::json::string{message}) : printable(message);
  (level == spdlog::level::info ? plain_ : labelled_)
      ->log(static_cast<spdlog::level::level_enum>(level), spdlog::string_view_t{text});
}

void console::erase_progress() {
  if (std::exchange(progress_shown_, false)) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

} // namespace weir
