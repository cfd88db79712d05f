#include <weir/runtime/command/answer_printer.hpp>
#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/command/signals.hpp>
#include <weir/runtime/connectors/embedded/callback_sinks.hpp>
#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/frontends/job_file/job_loader.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/files/file_system.hpp>

#include <fmt/core.h>

#include <cstdlib>
#include <system_error>

#include <unistd.h>

namespace weir {
namespace {

/// Where a query's state spills to while it runs.
class temporary_folder {
public:
  temporary_folder() : path_{std::filesystem::temp_directory_path() / "weir-sql-XXXXXX"} {
    if (mkdtemp(path_.data()) != nullptr) return;
    throw error{errc::io, fmt::format("cannot create {}: {}; set TMPDIR to another folder", path_,
                                      std::generic_category().message(errno))};
  }
  temporary_folder(const temporary_folder&) = delete;
  temporary_folder& operator=(const temporary_folder&) = delete;
  ~temporary_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

private:
  std::string path_;
};

void check_sources_end(const plan& job) {
  for (const stage& each : job.stages()) {
    const auto* source = std::get_if<source_spec>(&each.spec);
    if (source == nullptr || !source->connector->endless()) continue;
    throw error{errc::invalid_job,
                fmt::format("table '{}' never ends, so the query has no final rows; make it a "
                            "materialized view, and use `weir run`",
                            each.name)};
  }
}

int answer_query(invocation& call) {
  using namespace std::chrono_literals;
  const stop_signals signals;
  const temporary_folder state;
  const bool as_table =
      call.values().text("--format").value_or(isatty(STDOUT_FILENO) != 0 ? "table" : "csv") ==
      "table";
  std::optional<answer_printer> printer;
  bool appends = false;
  const auto read = [&](job_loader& loader) {
    if (loader.readers().sql_query == nullptr) refuse_without_sql();
    const sql_answer answer = loader.readers().sql_query(loader);
    appends = answer.rows->appends();
    printer.emplace(answer, as_table);
    const sink_spec sink{detail::make_transaction_sink([&](const sink_transaction& committed) {
      committed.for_each_batch([&](std::span<const record> rows) { printer.value().add(rows); });
    })};
    return logical::job{{logical::make(logical::sink{sink}, {answer.rows}, "answer")}};
  };
  job_definition job = call.job({.content = call.values().text("QUERY").value(),
                                 .path = "query",
                                 .state_dir = state.path(),
                                 .is_fresh = true},
                                read);
  check_sources_end(job.graph);
  job.options.mirror = nullptr;
  job.options.parallelism =
      call.values().number("--parallelism", 1, key_groups).value_or(job.options.parallelism);
  // Only the last answer counts.
  if (!appends) job.options.checkpoint_every = 24h;
  job.options.log = [&call](log_level level, const std::string& message) {
    if (level == log_level::warning) call.messages().warn(message);
  };

  execution running{job.graph, job.options};
  while (!running.wait_for(50ms)) {
    if (stop_signals::received()) throw error{errc::io, "interrupted"};
  }
  const job_status outcome = running.wait();
  printer.value().finish();
  for (const stage_status& each : outcome.stages) {
    for (const char* kind : {"late", "bad"}) {
      if (each.counter(kind) == 0) continue;
      call.messages().warn(
          fmt::format("{} rows of '{}' were {}, and are left out; they are in {}.{}",
                      each.counter(kind), each.name, kind, each.name, kind));
    }
  }
  return 0;
}

} // namespace

command sql_command() {
  return {.name = "sql",
          .summary = "Answer one SQL query over files, and keep no state",
          .in_programs = false,
          .parameters =
              {{.name = "QUERY",
                .help = "A query, in which \"a.csv\" or \"logs/*.jsonl\" is a table. SET, "
                        "CREATE TABLE and CREATE VIEW may come first"},
               {"--format", "FORMAT", "table (default on a terminal) or csv", {"table", "csv"}},
               {"--parallelism", "N", "Instances of each operator (default: one for each core)"}},
          .run = answer_query};
}

} // namespace weir
