#if WEIR_WITH_HTTP

#include <weir/tests/command/command_fixture.hpp>

#include <weir/runtime/monitor/http/status_server.hpp>
#include <weir/serialization/base/error.hpp>

#include <csignal>
#include <tuple>

namespace weir {
namespace {

std::uint16_t await_port(child_process& job) {
  wait_until([&] { return job.errors().find("/\n") != std::string::npos || !job.running(); },
             "the server");
  const std::string said = job.errors();
  const std::string start = "Dashboard at http://127.0.0.1:";
  BOOST_TEST_REQUIRE(mentions(said, start));
  return static_cast<std::uint16_t>(std::stoi(said.substr(said.find(start) + start.size())));
}

/// A running join whose one input is silent, and whose names would be markup if they were not text.
struct stuck_join : command_fixture {
  stuck_join() {
    folder.write("clicks.csv", "k,t\na,1\nb,100\nc,50\n");
    folder.write("<b>sales.csv", "k,t\n");
    const std::string keys = "', time = 't', time_unit = 's', max_delay = '0s', follow = true }\n";
    folder.write("ads.toml", "source.clicks = { path = 'clicks.csv" + keys +
                                 "source.sales = { path = '<b>sales.csv" + keys + R"(
op.'<i>"j\' = { type = "interval_join", left = "clicks", right = "sales", on = "k", lower = "0s", upper = "1s", how = "left" }
sink.out = { from = '<i>"j\', path = "out" })");

    job = start({"run", "ads.toml", "--http", "127.0.0.1:0"});
    port = await_port(*job);
    address = "127.0.0.1:" + std::to_string(port);
    wait_until([&] { return json_at(get("/api/status"), "/diagnosis/stuck") == "true"; },
               "a diagnosis");
  }

  [[nodiscard]] std::string get(const std::string& path) const {
    return fetch_status_page("127.0.0.1", port, path);
  }

  std::unique_ptr<child_process> job;
  std::uint16_t port = 0;
  std::string address;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(http, stuck_join)

BOOST_AUTO_TEST_CASE(status_names_the_silent_file_and_the_remedy_until_the_job_ends) {
  const result status = run({"status", address});
  BOOST_TEST(status.status == 0);
  BOOST_TEST(mentions(status.output, "waiting for <b>sales.csv of source 'sales'"));
  BOOST_TEST(mentions(status.output, "set idle_after on 'sales'"));

  const std::string json = run({"status", address, "--json"}).output;
  BOOST_TEST(json_at(json, "/diagnosis/cause") == "\"silent_partition\"");
  BOOST_TEST(json_at(json, "/stages/0/counters/late") == "1");
  BOOST_TEST(json_at(json, "/stages/2/name") == R"("<i>\"j\\")");
  BOOST_TEST(get("/healthz") == "ok\n");
  BOOST_CHECK_THROW(static_cast<void>(get("/ads.toml")), error);

  const std::string metrics = get("/metrics");
  for (const char* line :
       {"# TYPE weir_source_rows_read_total counter\n", "\nweir_job_stuck 1\n",
        R"(weir_source_rows_read_total{stage="clicks",type="source"} 3)",
        R"(weir_source_delay_seconds_bucket{stage="clicks",type="source",le="10"} 2)",
        R"(weir_source_delay_seconds_bucket{stage="clicks",type="source",le="60"} 3)",
        R"(weir_stage_state_rows{stage="<i>\"j\\",type="interval_join"} 2)"}) {
    BOOST_TEST(mentions(metrics, line));
  }

  // It binds that address alone, and shares it with nobody.
  BOOST_CHECK_THROW(fetch_status_page("127.0.0.2", port, "/healthz"), error);
  const result rival = run({"run", "ads.toml", "--http", address, "--state-dir", "other"});
  BOOST_TEST(rival.status == 1);
  BOOST_TEST(mentions(rival.errors, "Address already in use"));
  BOOST_TEST(!std::filesystem::exists(folder / "other"));

  job->signal(SIGTERM);
  BOOST_TEST(job->wait() == 0);
  const result gone = run({"status", address});
  BOOST_TEST(gone.status == 1);
  BOOST_TEST(mentions(gone.errors, "no job answers"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(http_flags, command_fixture)

BOOST_AUTO_TEST_CASE(a_job_that_lingers_says_how_it_has_ended_and_keeps_its_exit_status) {
  folder.write("job.toml", "source.s = { path = 's.csv', time = 't', time_unit = 's' }\n"
                           "sink.out = { from = 's', path = 'out' }");
  for (const auto& [last_time, words, exit_status] :
       {std::tuple{"2", "The job has finished", 0}, std::tuple{"noon", "The job has failed", 1}}) {
    folder.write("s.csv", std::string{"t\n1\n"} + last_time + '\n');
    const auto job =
        start({"run", "job.toml", "--fresh", "--http", "127.0.0.1:0", "--http-linger", "3600"});
    const std::string address = "127.0.0.1:" + std::to_string(await_port(*job));
    wait_until(
        [&, &words = words] {
          return run({"status", address}).output.starts_with(words);
        },
        "the end");
    job->signal(SIGTERM);
    BOOST_TEST(job->wait() == exit_status);
  }
  BOOST_TEST(mentions(run({"run", "job.toml", "--http-linger", "1"}).errors, "needs --http"));
}

BOOST_AUTO_TEST_CASE(a_token_that_could_be_guessed_is_refused) {
  environment["WEIR_HTTP_TOKEN"] = "hunter2";
  const result refused = run({"run", "job.toml", "--http", "127.0.0.1:0"});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(mentions(refused.errors, "WEIR_HTTP_TOKEN must be at least 16"));
  BOOST_TEST(refused.errors.find("hunter2") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir

#endif
