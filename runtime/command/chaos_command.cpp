#include <weir/runtime/command/invocation.hpp>

#include <weir/actors/topology/spout.hpp>
#include <weir/runtime/diagnosis/examiner.hpp>
#include <weir/runtime/simulation/input_sample.hpp>
#include <weir/serialization/base/error.hpp>

#include <boost/core/demangle.hpp>
#include <fmt/core.h>

namespace weir {
namespace {

constexpr std::uint64_t default_chaos_seeds = 100;
constexpr std::uint64_t default_chaos_rows = 10'000;

std::string as_shell_word(const std::string& word) {
  const auto is_plain = [](char each) {
    return std::isalnum(static_cast<unsigned char>(each)) != 0 ||
           std::string_view{"_-./"}.find(each) != std::string_view::npos;
  };
  if (std::all_of(word.begin(), word.end(), is_plain)) return word;
  std::string quoted = "'";
  for (const char each : word) quoted += each == '\'' ? "'\\''" : std::string(1, each);
  return quoted + "'";
}

std::string replay_command(const invocation& call, std::uint64_t seed) {
  std::string line = as_shell_word(call.program()) + " chaos";
  if (const auto job = call.values().text("JOB")) line += " " + as_shell_word(*job);
  for (const std::string flag : {"--rows", "--unrepeatable"}) {
    for (const std::string& value : call.values().all(flag))
      line += fmt::format(" {} {}", flag, as_shell_word(value));
  }
  for (const std::string flag : {"--cluster", "--standbys"}) {
    if (call.values().has(flag)) line += " " + flag;
  }
  return fmt::format("{} --seed {} --trace", line, seed);
}

/// A pace changes no result, and would only have each run spend its time on idle checkpoints.
void drop_rates(plan& job) {
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    if (auto* source = std::get_if<source_spec>(&job.at(index).spec)) source->rate.reset();
    if (auto* sink = std::get_if<sink_spec>(&job.at(index).spec)) sink->rate.reset();
  }
}

void take_sample(invocation& call, plan& job, std::uint64_t most_rows) {
  const auto warn = [&](const std::string& text) { call.messages().warn(text); };
  for (const auto& each : simulation::sample_inputs(job, most_rows, real_file_system(), warn)) {
    call.messages().figures(
        fmt::format("{}: {} {} rows", each.name, each.cut_short ? "the first" : "all", each.rows));
  }
}

/// The sinks that the user has named, and those that acked tuples reach, since any may come twice.
std::set<std::string> unrepeatable_sinks(invocation& call, const plan& job) {
  const std::vector<std::string> named = call.values().all("--unrepeatable");
  std::set<std::string> sinks{named.begin(), named.end()};
  const auto is_acked = [&](std::size_t source) { return job.stages()[source].takes_feedback; };
  for (const stage& each : job.stages()) {
    if (std::holds_alternative<sink_spec>(each.spec) &&
        std::ranges::any_of(job.sources_of(each.inputs[0].from), is_acked) &&
        sinks.insert(each.name).second) {
      call.messages().warn(fmt::format(
          "sink '{}' gets tuples at least once, so its rows are not compared", each.name));
    }
  }
  return sinks;
}

/// weir's own sources are tested elsewhere, and some of them, such as a pipe, can be read only
/// once.
bool is_users_source(const stage& which) {
  const auto* source = std::get_if<source_spec>(&which.spec);
  if (source == nullptr) return false;
  const source_connector& connector = *source->connector;
  return spout_behind(connector) != nullptr ||
         !boost::core::demangle(typeid(connector).name()).starts_with("weir::");
}

/// The seeds run on a copy of the input, so the sources of `real` are tried on their own. Returns
/// the first that resumes wrongly, and adds a line to `untested` for each that could not be tried.
std::optional<diagnostics::examination> check_sources(const plan& real, std::string& untested) {
  for (const stage& each : real.stages()) {
    if (!is_users_source(each)) continue;
    diagnostics::resume_check check;
    // A queue may hold back what it has handed out until that is acked.
    if (!each.takes_feedback) check = diagnostics::check_resuming(each, real_file_system());
    if (check.wrong) {
      return diagnostics::examination{
          .why = diagnostics::explanation{*check.wrong},
          .headline =
              fmt::format("source '{}' would lose or repeat rows in a recovery", each.name)};
    }
    if (!check.conclusive)
      untested += fmt::format("\nNot tested: how source '{}' resumes; a copy was used.", each.name);
  }
  return std::nullopt;
}

int run_chaos(invocation& call) {
  const arguments& values = call.values();
  const std::optional<std::uint64_t> seed = values.number("--seed", 0, INT64_MAX);
  const std::uint64_t seeds =
      values.number("--seeds", 1, INT64_MAX).value_or(seed ? 1 : default_chaos_seeds);
  const std::uint64_t rows = values.number("--rows", 1, 10'000'000).value_or(default_chaos_rows);
  const bool traces = values.has("--trace") || values.has("--trace-all");
  if (traces && !seed && !values.has("--seeds"))
    throw error{errc::invalid_job, "--trace needs the seed to trace; give one with --seed"};

  job_definition job = call.job();
  drop_rates(job.graph);
  const plan real = job.graph;
  take_sample(call, job.graph, rows);
  std::string untested;
  if (const auto failed = check_sources(real, untested)) {
    print_result(job.variables.conceal(to_string(*failed)) + "\n");
    return 1;
  }

  const simulation::simulation_options options{.unrepeatable = unrepeatable_sinks(call, job.graph),
                                               .cluster = values.has("--cluster"),
                                               .standbys = values.has("--standbys")};
  diagnostics::examiner examiner{[&] { return diagnostics::with_sinks_under_test({job.graph}); },
                                 options};
  const simulation::run_result& calm = examiner.runs().fault_free();
  if (calm.passed() && std::all_of(calm.published.begin(), calm.published.end(),
                                   [](const auto& sink) { return sink.second.empty(); }))
    call.messages().warn("no row of this input reaches a sink, so a pass proves little");

  simulation::tracer trace{.every_event = values.has("--trace-all")};
  if (traces)
    trace.print = [&](const std::string& line) {
      print_result(job.variables.conceal(line) + "\n");
    };
  diagnostics::examination done =
      examiner.campaign(seed.value_or(1), seeds, trace, [&](std::uint64_t before) {
        call.messages().progress(fmt::format("seed {} of {}", before + 1, seeds));
      });
  call.messages().progress({});

  // First, since the report cuts long lines, and part of a secret would not be found.
  for (std::size_t index = 0; done.why && index < done.why->found.exhibits.size(); ++index) {
    for (std::string& line : done.why->found.exhibits[index].lines)
      line = job.variables.conceal(line);
  }
  std::string report = job.variables.conceal(to_string(done)) + untested;
  if (done.can_be_replayed())
    report += "\nReplay it with: " + replay_command(call, done.result.failure.value().seed);
  print_result(report + "\n");
  return done.passed() ? 0 : 1;
}

} // namespace

command chaos_command() {
  return {
      .name = "chaos",
      .summary = "Run a job under simulated faults, touching neither its state nor its output",
      .takes_job = true,
      .parameters = {{"--seeds", "N", "How many seeds to run (default 100)"},
                     {"--seed", "S", "Run this seed, or with --seeds start from it"},
                     {"--trace", "", "Print the starts, faults, checkpoints and commits"},
                     {"--trace-all", "", "Print every message and call too"},
                     {"--cluster", "", "Run on simulated workers, and break the network too"},
                     {"--standbys", "",
                      "Keep checkpoints in a simulated object store, with standby coordinators"},
                     {"--rows", "N", "Read at most this many rows of each source (default 10000)"},
                     {.name = "--unrepeatable",
                      .value = "SINK",
                      .help = "Do not compare this sink's rows; may be repeated",
                      .repeats = true}},
      .run = run_chaos};
}

} // namespace weir
