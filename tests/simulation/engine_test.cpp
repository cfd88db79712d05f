#include <weir/tests/simulation/sample_jobs.hpp>

#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/runtime/lowering/sinks.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

BOOST_AUTO_TEST_SUITE(engine_under_faults)

using namespace weir::simulation;

namespace {

simulator sample(std::uint64_t number) {
  weir::test::sample_join made = weir::test::make_sample_join(number);
  return simulator{std::move(made.job), std::move(made.options)};
}

/// Two CSV files, a bad row among them, copied by the production source to a production sink.
simulator file_copy(std::uint64_t number) {
  const auto files = std::make_shared<weir::memory_file_system>();
  simulation_options options;
  for (int file = 0; file < 2; ++file) {
    std::string text = "id,at\n";
    for (int row = 0; row < 12; ++row) {
      const std::string line = fmt::format("{},{}", file * 100 + row, row);
      options.expected["copy"].push_back(line);
      text += line + (row == 5 ? "\nbad,never\n" : "\n");
    }
    files->put(fmt::format("in/{}.csv", file), text);
  }
  const char* target =
      std::array{"path = 'out'", "path = 'out/all.csv'", "path = 'out'\nroll = '20ms'"}[number % 3];
  const std::string job = fmt::format(R"(
    [source.rows]
    path = "in/*.csv"
    time = "at"
    time_unit = "s"
    max_delay = "0s"
    on_error = "skip"
    [sink.rejects]
    from = "rows.bad"
    path = "rejects"
    format = "jsonl"
    [sink.copy]
    from = "rows"
    {})",
                                      target);
  const auto make = [files, plan = weir::load_job({job, "job.toml"}, *files).graph] {
    return subject{plan, files};
  };
  return simulator{make, options};
}

std::string trace_of(simulator job, std::uint64_t seed) {
  std::string lines;
  job.run(seed, {[&](const std::string& line) { lines += line + "\n"; }, true});
  return lines;
}

} // namespace

BOOST_AUTO_TEST_CASE(joins_give_the_models_rows_whatever_fails) {
  const campaign_result result = weir::test::check_seeds(sample, 1200);
  if (result.runs < 100) return;
  for (const fault_kind kind : simulation_options{}.kinds)
    BOOST_TEST(result.faults_struck.contains(kind), "no " << to_string(kind) << " has struck");
}

BOOST_AUTO_TEST_CASE(files_are_read_and_written_once_whatever_fails) {
  weir::test::check_seeds(file_copy, 600);
}

BOOST_AUTO_TEST_CASE(no_row_follows_the_last_barrier_of_a_job_that_is_stopped_as_it_starts) {
  // A source instance that has no partition knows at its first turn that it has ended. The last
  // barrier is then already waiting, and the news must not follow it.
  const std::vector<fault> script{
      {.kind = fault_kind::stop, .who = "coordinator", .what = "start"}};
  for (std::uint64_t number = 0; number < 4; ++number) {
    std::string trace;
    const run_result result = sample(number).run(
        script, 0, {[&](const std::string& line) { trace += line + "\n"; }, true});
    BOOST_TEST(result.problem == "");
    BOOST_TEST_REQUIRE(result.starts == 2U);
    BOOST_TEST(trace.find("send watermark") > trace.rfind("START"));
  }
}

BOOST_AUTO_TEST_CASE(news_of_an_earlier_attempt_does_not_end_the_job) {
  using namespace std::chrono_literals;
  input_partition input;
  input.entries.assign(200, text_row(weir::timestamp{1s}, {"row"}));
  weir::plan job;
  const weir::stream_id rows = add_source(job, {.name = "in", .columns = {{"value"}}},
                                          {.connector = memory_source({input})});
  add_sink(job, "out", rows, {.connector = recorder()});
  const auto without_checkpoints = [](conditions& picked) {
    picked = {.limits = {.batch_rows = 2}, .checkpoint_every = 1h};
  };
  // That the source has ended arrives only when the next attempt's has hardly begun.
  const run_result run = simulator{job, {.adjust = without_checkpoints}}.run(
      {{.kind = fault_kind::stall, .who = "out", .what = "rows"},
       {.kind = fault_kind::delayed_link, .who = "in", .what = "send source_drained", .length = 5s},
       {.kind = fault_kind::actor_crash, .who = "out", .what = "rows", .nth = 2},
       {.kind = fault_kind::stall, .who = "in", .what = "start", .nth = 2, .length = 10s}});
  BOOST_TEST(run.problem == "");
}

BOOST_AUTO_TEST_CASE(a_seed_is_one_exact_run) {
  std::set<std::string> traces;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const std::string trace = trace_of(sample(0), seed);
    BOOST_TEST((trace == trace_of(sample(0), seed)), "seed " << seed << " went two ways");
    traces.insert(trace);
  }
  BOOST_TEST(traces.size() == 8U);
}

BOOST_AUTO_TEST_CASE(the_faults_that_struck_repeat_the_run_as_a_script) {
  simulator job = sample(0);
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const run_result random = job.run(seed);
    const run_result scripted = job.run(random.faults, seed);
    BOOST_TEST(scripted.problem == "");
    BOOST_TEST(scripted.digest == random.digest);
    BOOST_TEST((scripted.published == random.published));
  }
}

BOOST_AUTO_TEST_SUITE_END()
