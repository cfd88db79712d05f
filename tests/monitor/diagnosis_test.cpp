#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/job_watch.hpp>
#include <weir/runtime/monitor/report.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {
namespace {

using namespace std::chrono_literals;

enum : std::size_t { clicks, sales, touches, out };

/// Two sources, a join and a sink, all keeping up, as a watch sees them second by second.
struct watched_join {
  watched_join() {
    const auto source = [](const std::string& name) {
      const partition_status file{name + ".csv", partition_state::reading, timestamp{100s}};
      return stage_status{name, "source", {}, {{.partitions = {file}}}};
    };
    status.phase = job_phase::running;
    status.stages = {source("clicks"),
                     source("sales"),
                     {"touches", "interval_join", {clicks, sales}, {{.state_rows = 5}, {}}},
                     {"out", "sink", {touches}, {{}}}};
  }

  instance_status& first(std::size_t stage) { return status.stages[stage].instances[0]; }

  void silence(std::size_t source, timestamp watermark) {
    partition_status& file = first(source).partitions[0];
    file = {file.name, partition_state::waiting, watermark, 30s};
  }

  /// Lets a second pass, in which `work` is done, and returns the cause that is then diagnosed.
  std::string second_of(const std::function<void()>& work = [] {}) {
    if (!watch) {
      watch.emplace("ads", facts, [](const std::string& text) { return text; });
      watch->observe(status);
    }
    status.elapsed += 1s;
    work();
    if (watch->observe(status)) complaints.push_back(status.elapsed / 1s);
    return watch->view()->verdict.cause;
  }

  void flow() {
    for (stage_status& stage : status.stages) {
      stage.instances[0].rows_in += 1000;
      stage.instances[0].rows_out += 1000;
    }
  }

  [[nodiscard]] boost::test_tools::assertion_result says(const std::string& words) const {
    const std::string text = watch->view()->verdict.text;
    boost::test_tools::assertion_result found{text.find(words) != std::string::npos};
    found.message() << text;
    return found;
  }

  job_status status;
  std::vector<stage_facts> facts{
      {.has_max_delay = true}, {.has_max_delay = true}, {.stateful = true}, {}};
  std::optional<job_watch> watch;
  std::vector<std::int64_t> complaints;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(watching, watched_join)

BOOST_AUTO_TEST_CASE(a_healthy_job_is_said_to_be_so_with_its_recent_rate) {
  BOOST_TEST(second_of([&] { flow(); }) == "flowing");
  BOOST_TEST(says("2.0k rows/s"));
  for (int second = 0; second < 20; ++second) second_of();
  BOOST_TEST(second_of() == "caught_up");
  BOOST_TEST(complaints.empty());
}

BOOST_AUTO_TEST_CASE(the_silent_partition_furthest_behind_is_named_with_its_remedy) {
  silence(clicks, timestamp{100s});
  silence(sales, timestamp{60s});
  BOOST_TEST(second_of() == "silent_partition");
  BOOST_TEST(says("waiting for sales.csv of source 'sales', which has been silent for 30 s and "
                  "holds the watermark at 1970-01-01T00:01:00Z; set idle_after on 'sales'"));

  first(sales).partitions[0].state = partition_state::idle;
  second_of();
  BOOST_TEST(says("clicks.csv"));
  BOOST_TEST(says("set wall_clock_lag"));
}

BOOST_AUTO_TEST_CASE(idle_after_is_the_remedy_also_when_the_other_input_has_ended) {
  first(clicks).partitions[0].state = partition_state::finished;
  silence(sales, timestamp{60s});
  second_of();
  BOOST_TEST(says("set idle_after on 'sales'"));
}

BOOST_AUTO_TEST_CASE(a_silent_partition_that_is_ahead_holds_nothing_back) {
  silence(sales, timestamp{500s});
  BOOST_TEST(second_of([&] { flow(); }) == "flowing");
}

BOOST_AUTO_TEST_CASE(the_silent_table_of_a_stream_table_join_holds_nothing_back) {
  status.stages[touches].type = "stream_table_join";
  facts[out].stateful = true;
  silence(sales, start_of_time);
  BOOST_TEST(second_of([&] { flow(); }) == "flowing");
}

BOOST_AUTO_TEST_CASE(a_stuck_job_complains_by_itself_but_ever_more_rarely) {
  silence(sales, timestamp{60s});
  for (int second = 0; second < 600; ++second) second_of();
  BOOST_TEST(complaints == (std::vector<std::int64_t>{8, 64, 512}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(backpressure_is_blamed_on_the_stage_where_it_starts) {
  facts[out].paced = true;
  BOOST_TEST(second_of([&] {
               flow();
               for (const std::size_t stage : {clicks, sales, touches})
                 first(stage).blocked += 900ms;
             }) == "bottleneck");
  BOOST_TEST(says("The sink 'out' is the bottleneck, at 1.0k rows/s; raise or remove its rate."));
}

BOOST_AUTO_TEST_CASE(a_hot_key_is_named_when_it_saturates_an_instance) {
  first(touches).hot_key = "bot";
  first(touches).hot_key_share = 0.8;
  BOOST_TEST(second_of([&] { flow(); }) == "flowing");
  BOOST_TEST(second_of([&] { first(touches).busy += 2s; }) == "hot_key");
  BOOST_TEST(says("key 'bot' has about 80%"));
}

BOOST_AUTO_TEST_CASE(an_outage_explains_the_checkpoint_that_it_holds_up) {
  status.checkpoints = {.pending_for = 20s, .waiting_for = {"out[0]"}};
  BOOST_TEST(second_of() == "slow_checkpoint");
  BOOST_TEST(says("has waited 20 s for out[0]"));
  status.stages[out].trouble = "connection refused";
  BOOST_TEST(second_of() == "unavailable");
  BOOST_TEST(says("sink 'out' cannot go on (connection refused)"));
}

BOOST_AUTO_TEST_CASE(a_standing_error_is_told_of_its_view) {
  status.stages[touches].name = "shares/changes";
  status.stages[touches].type = "net_changes";
  first(touches).trouble = "division by zero";
  BOOST_TEST(second_of() == "unavailable");
  BOOST_TEST(says("view 'shares' is held: division by zero"));
}

BOOST_AUTO_TEST_CASE(a_join_without_results_is_explained) {
  first(touches).rows_in = 5000;
  BOOST_TEST(second_of() == "no_results");
  BOOST_TEST(says("same keys"));

  facts[sales].has_max_delay = false;
  watch.reset();
  BOOST_TEST(second_of() == "no_watermark");
  BOOST_TEST(says("waiting for source 'sales' to end"));
}

BOOST_AUTO_TEST_CASE(late_rows_come_with_the_delay_that_would_have_kept_them) {
  first(sales).counters = {{"read", 10'000}, {"late", 2000}, {"bad", 1}};
  first(sales).delays.add(0s, 8000);
  first(sales).delays.add(30s, 1995);
  first(sales).delays.add(3h, 5);
  BOOST_TEST(second_of() == "late_rows");

  status.phase = job_phase::finished;
  const std::string summary = run_summary(status);
  const std::string enough = rounded_up_setting(first(sales).delays.covering(0.999));
  BOOST_TEST((enough >= "30s" && enough <= "35s"), enough);
  for (const std::string& part : std::vector<std::string>{
           "10,000  read: 2,000 late, 1 bad", "2,000 late rows (20.0%)", "\"sales.bad\"",
           '"' + enough + R"(" would have kept 99.9% of its rows, and "3h" all)"}) {
    BOOST_TEST(summary.find(part) != std::string::npos, summary << " lacks " << part);
  }
}

BOOST_AUTO_TEST_CASE(the_parts_of_an_operator_are_reported_under_its_name) {
  first(touches).peak_state_rows = 5;
  status.stages.push_back({"touches/left", "interval_join", {}, {{.peak_state_rows = 2}}});
  const std::string report = report_json(status);
  BOOST_TEST(report.find(R"("operators":{"touches":{"peak_state_rows":7,)") != std::string::npos);
  BOOST_TEST(report.find("touches/left") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(figures_are_rounded_for_people_and_settings_only_upwards) {
  BOOST_TEST(with_commas(999) + ' ' + with_commas(1'234'567) == "999 1,234,567");
  BOOST_TEST(rough_count(999'990) == "1.0M");
  BOOST_TEST(rough_bytes(1536) == "1.5 KiB");
  BOOST_TEST(rough_duration(302s) == "5 min 2 s");
  BOOST_TEST(rounded_up_setting(1499'001us) == "1500ms");
  BOOST_TEST(rounded_up_setting(3h + 1ns) == "181m");
  BOOST_TEST(printable("a\x1b[2J") == "a\\x1b[2J");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
