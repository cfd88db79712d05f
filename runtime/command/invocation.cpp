#include <weir/runtime/command/invocation.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_parser.hpp>
#include <weir/state/files/file_system.hpp>

namespace weir {

invocation::invocation(std::string program, arguments values, console& messages,
                       std::function<job_definition()> built_in, optional_readers readers)
    : program_{std::move(program)}, values_{std::move(values)}, messages_{&messages},
      built_in_{std::move(built_in)}, readers_{readers} {}

void invocation::wait_for_inputs(std::function<void(const std::string&)> on_outage) {
  const auto warn = [to = messages_, tell = std::move(on_outage)](const std::string& text) {
    to->warn(text);
    tell(outage_in(text).value_or(text));
  };
  on_outage_ = wait_for_outages(warn, {});
}

job_definition invocation::job() {
  if (built_in_) return adopt(built_in_());
  return job(read_job_text(values_.text("JOB").value()), real_file_system());
}

job_definition invocation::job(const job_text& text, file_system& files) {
  job_text placed = text;
  if (const auto folder = values_.text("--state-dir")) placed.state_dir = *folder;
  placed.is_fresh = values_.has("--fresh");
  placed.on_outage = on_outage_;
  return adopt(load_job(placed, files, environment_variable, readers_));
}

job_definition invocation::job(const job_text& text, const job_reader& read) {
  return adopt(load_job(text, real_file_system(), environment_variable, readers_, read));
}

job_definition invocation::job_from(const std::string& bundle) {
  job_definition job =
      built_in_ ? built_in_()
                : load_job_bundle(bundle, real_file_system(), environment_variable, readers_);
  messages_->conceal(job.variables);
  return job;
}

job_definition invocation::adopt(job_definition job) {
  messages_->conceal(job.variables);
  for (const std::string& warning : job.warnings) messages_->warn(warning);

  run_options& options = job.options;
  for (std::string& name : values_.all("--reset-state")) {
    options.reset_state.push_back(std::move(name));
  }
  for (std::string& name : values_.all("--rebuild")) options.rebuild.push_back(std::move(name));
  for (const std::string& given : values_.all("--rewind-watermark")) {
    const std::size_t split = given.rfind('=');
    timestamp to;
    if (split == std::string::npos ||
        !time_parser{time_format{}}.parse(given.substr(split + 1), to)) {
      throw error{errc::invalid_job, "--rewind-watermark takes a source and an ISO 8601 time, such "
                                     "as clicks=2024-04-03T10:00:00Z, not '" +
                                         given + "'"};
    }
    options.rewind_watermark[given.substr(0, split)] = to;
  }
  if (const auto folder = values_.text("--state-dir")) options.state_dir = *folder;
  if (!options.log) {
    options.log = [messages = messages_](log_level level, const std::string& message) {
      level == log_level::info ? messages->info(message) : messages->warn(message);
    };
  }
  return job;
}

} // namespace weir
