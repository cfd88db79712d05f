#pragma once

#include <weir/runtime/execution/outages.hpp>
#include <weir/runtime/execution/run_options.hpp>
#include <weir/runtime/frontends/job_file/job_variables.hpp>
#include <weir/runtime/frontends/job_file/optional_readers.hpp>
#include <weir/runtime/logical/node.hpp>

#include <filesystem>

namespace weir {

/// A job file as it can be sent to another process. Its variables are not expanded.
struct job_text {
  /// TOML, or SQL if the path ends in `.sql`.
  std::string content;

  /// Messages name it, relative paths start at its folder, and the default state folder is named
  /// after it. It need not exist.
  std::filesystem::path path;

  /// What the command line says of the state, from which a job takes columns that it has inferred.
  std::optional<std::filesystem::path> state_dir = {};
  bool is_fresh = false;

  /// Set if loading is to wait for an input that must be looked at and is down.
  outage_handler on_outage = {};
};

/// A job that is ready to run.
struct job_definition {
  std::string name;

  /// What it computes, and the stages that do so.
  logical::job steps;
  plan graph;

  run_options options;

  /// Pass whatever is shown of the job through `conceal`.
  job_variables variables;

  /// What is allowed but probably not meant.
  std::vector<std::string> warnings;

  /// What a worker needs to load the same job; empty for one that is compiled in.
  std::string bundle;
};

/// Throws `invalid_job` if the file cannot be read.
job_text read_job_text(const std::filesystem::path& path);

/// Looks at the inputs, through `files`, and alters nothing. A mistake in the job is an
/// `invalid_job` that starts with FILE:LINE.
job_definition load_job(const job_text& text, file_system& files,
                        const variable_lookup& lookup = environment_variable,
                        const optional_readers& readers = {});

/// The same for a text that `read` reads, whatever its path.
using job_reader = std::function<logical::job(job_loader&)>;
job_definition load_job(const job_text& text, file_system& files, const variable_lookup& lookup,
                        const optional_readers& readers, const job_reader& read);

/// Loads a job from its `bundle`, with this process's variables. It looks only at inputs that
/// workers read.
job_definition load_job_bundle(const std::string& bundle, file_system& files,
                               const variable_lookup& lookup = environment_variable,
                               const optional_readers& readers = {});

} // namespace weir
