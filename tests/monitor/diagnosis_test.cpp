#include <weir/tests/monitor/watched_join.hpp>

#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/report.hpp>

namespace weir {

BOOST_FIXTURE_TEST_SUITE(watching, watched_join)

BOOST_AUTO_TEST_CASE(a_healthy_job_is_said_to_be_so_with_its_recent_rate) {
  BOOST_TEST(second_of([&] { flow(); }) == "flowing");
  BOOST_TEST(says("2.0k rows/s"));
  BOOST_TEST(seconds_of(20) == "flowing, caught_up");
  BOOST_TEST(complaints.empty());
}

BOOST_AUTO_TEST_CASE(the_silent_partition_furthest_behind_is_named_with_its_remedy) {
  silence(clicks, timestamp{100s});
  silence(sales, timestamp{60s});
  BOOST_TEST(second_of() == "silent_partition");
  BOOST_TEST(says("waiting for sales.csv of source 'sales', which has been silent for 30 s and "
                  "holds the watermark at 1970-01-01T00:01:00Z; set idle_after on 'sales'"));

  first(sales).partitions[0].state = partition_state::idle;
  seconds_of(4);
  BOOST_TEST(causes() == "silent_partition");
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
  facts[touches].untimed_inputs = {1};
  status.stages[out].type = "window";
  silence(sales, start_of_time);
  BOOST_TEST(second_of([&] { flow(); }) == "flowing");
}

BOOST_AUTO_TEST_CASE(an_operator_without_time_waits_for_no_silent_source) {
  silence(sales, start_of_time);
  facts[sales].max_delay.reset();
  for (const char* type : {"join", "event_join", "table_join", "normalize", "net_changes"}) {
    status.stages[touches].type = type;
    BOOST_TEST(seconds_of(20) == "caught_up");
  }
  BOOST_TEST(complaints.empty());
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
               first(out).paced += 1s;
               block_all_but_the_sink();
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
  BOOST_TEST(seconds_of(4) == "unavailable slow_checkpoint, unavailable");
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
  BOOST_TEST(seconds_of(3) == "caught_up, no_results");
  BOOST_TEST(says("same keys"));

  facts[sales].max_delay.reset();
  watch.reset();
  BOOST_TEST(second_of() == "no_watermark");
  BOOST_TEST(says("waiting for source 'sales' to end"));
}

BOOST_AUTO_TEST_CASE(late_rows_come_with_the_delay_that_would_have_kept_them) {
  begin();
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

BOOST_AUTO_TEST_CASE(no_lower_delay_is_advised_when_very_few_rows_are_late) {
  first(sales).counters = {{"read", 10'003}, {"late", 3}};
  first(sales).delays.add(0s, 10'000);
  first(sales).delays.add(3h, 3);
  status.phase = job_phase::finished;
  const std::string summary = run_summary(status);
  BOOST_TEST(summary.find(R"(max_delay = "3h" would have kept all)") != std::string::npos, summary);
}

BOOST_AUTO_TEST_CASE(warnings_follow_recent_rows_and_several_show_at_once) {
  auto& counts = first(sales).counters = {{"read", 1000}, {"late", 900}, {"bad", 100}};
  first(sales).delays.add(3h, 900);
  BOOST_TEST(seconds_of(2) == "caught_up", "an earlier run's rows are not recent");

  BOOST_TEST(seconds_of(40, [&] { counts["read"] += 1'000'000; }) == "caught_up");
  const auto trouble = [&] {
    counts["read"] += 1000;
    counts["late"] += 400;
    counts["bad"] += 400;
    first(sales).delays.add(20s, 400);
  };
  BOOST_TEST(seconds_of(10, trouble) == "caught_up, late_rows bad_rows");
  BOOST_TEST(
      says(R"(Of the last 5,000 rows of source 'sales', 2,000 were late. max_delay = "22s")"));
  BOOST_TEST(seconds_of(10, [&] { counts["read"] += 1000; }) == "late_rows bad_rows, caught_up");
}

BOOST_AUTO_TEST_CASE(a_share_of_late_rows_that_hovers_at_the_limit_does_not_flap) {
  auto& counts = first(sales).counters;
  const auto hover = [&] {
    counts["read"] += 1000;
    counts["late"] += status.elapsed / 10s % 2 == 0 ? 60 : 30;
  };
  BOOST_TEST(seconds_of(100, hover) == "late_rows");
}

BOOST_AUTO_TEST_CASE(a_trickle_is_steady_and_a_longer_rhythm_is_learnt) {
  silence(clicks, timestamp{500s});
  const auto every = [&](duration gap) {
    return [this, gap] {
      silence(sales, timestamp{60s}, status.elapsed % gap);
      if (status.elapsed % gap == 0s) ++first(sales).rows_out;
    };
  };
  seconds_of(6, every(3s));
  for (int second = 0; second < 30; ++second) {
    BOOST_TEST(second_of(every(3s)) == "flowing");
    BOOST_TEST(says("at 0.3 rows/s"));
  }
  BOOST_TEST(seconds_of(120, every(12s)) == "flowing, silent_partition, flowing");
}

BOOST_AUTO_TEST_CASE(a_slow_sink_stays_first_beside_the_key_and_no_silent_source_is_blamed) {
  facts[out].paced = true;
  silence(sales, timestamp{60s});
  first(touches) = {.rows_in = 2000, .state_rows = 2000, .hot_key = "bot", .hot_key_share = 0.9};
  BOOST_TEST(seconds_of(60, [&] {
               first(out).rows_in += 200;
               first(out).paced += 1s;
               first(touches).blocked += 1s;
               status.checkpoints.pending_for += 1s;
             }) == "bottleneck hot_key, bottleneck hot_key slow_checkpoint");
  BOOST_TEST(says("The sink 'out' is the bottleneck, at 200 rows/s; raise or remove its rate.\n"
                  "Upstream of 'out', key 'bot' has about 90% of the input of interval_join"));
  BOOST_TEST(view().loads[out].busy == 1);
  BOOST_TEST(view().is_stuck());
}

BOOST_AUTO_TEST_CASE(a_key_stays_named_while_its_instance_is_halted_and_another_goes_on) {
  first(touches) = {.rows_in = 900, .rows_out = 1, .hot_key = "bot", .hot_key_share = 0.9};
  const auto only_the_other = [&] { status.stages[touches].instances[1].rows_in += 100; };
  BOOST_TEST(seconds_of(60, [&] {
               only_the_other();
               first(touches).blocked += 1s;
               first(out).busy += 1s;
             }) == "bottleneck hot_key");
  seconds_of(10, only_the_other);
  BOOST_TEST(!view().has_hot_key(touches));
}

BOOST_AUTO_TEST_CASE(a_join_in_one_long_step_is_not_waiting_for_its_silent_source) {
  first(touches) = {.rows_in = 2000, .rows_out = 1, .hot_key = "bot", .hot_key_share = 0.9};
  second_of();
  unanswering = {touches};
  seconds_of(3);
  silence(sales, timestamp{60s});
  BOOST_TEST(seconds_of(7) == "hot_key");
  BOOST_TEST(says("has spent 10 s on one batch"));
}

BOOST_AUTO_TEST_CASE(a_sink_that_answers_only_between_long_writes_has_its_true_rate) {
  const auto write = [&] {
    block_all_but_the_sink();
    unanswering = {out};
    if (status.elapsed % 8s != 0s) return;
    unanswering.clear();
    first(out).rows_in += 4000;
    first(out).busy += 8s;
  };
  seconds_of(7, write);
  BOOST_TEST(!view().loads[out].rate);
  for (int second = 0; second < 40; ++second) {
    BOOST_TEST(second_of(write) == "bottleneck");
    BOOST_TEST(says("The sink 'out' is the bottleneck, at 500 rows/s; its destination"));
  }
}

BOOST_AUTO_TEST_CASE(a_sink_is_as_slow_as_its_commits) {
  stage_status& sink = status.stages[out];
  const auto commit_for = [&](duration length) {
    return [&sink, length] {
      sink.commit_time += 1s;
      sink.committing_for = (sink.committing_for + 1s) % length;
      if (sink.committing_for == 0s) sink.written += 3000;
    };
  };
  BOOST_TEST(seconds_of(10, commit_for(1s)) == "caught_up", "short commits keep up");
  seconds_of(45, commit_for(10s));
  BOOST_TEST(seconds_of(30, commit_for(10s)) == "bottleneck");
  BOOST_TEST(says("The sink 'out' is the bottleneck, at 300 rows/s"));
}

BOOST_AUTO_TEST_CASE(a_long_wall_clock_lag_does_not_excuse_silence_and_a_short_one_does) {
  silence(clicks, timestamp{60s});
  silence(sales, timestamp{60s});
  facts[clicks].wall_clock_lag = facts[sales].wall_clock_lag = 2h;
  BOOST_TEST(second_of() == "silent_partition");
  BOOST_TEST(says(R"(wall_clock_lag = "2h" moves time on, but results wait that long)"));
  BOOST_TEST(!view().is_stuck());
  facts[clicks].wall_clock_lag = facts[sales].wall_clock_lag = 2s;
  begin();
  BOOST_TEST(second_of() == "caught_up");
}

BOOST_AUTO_TEST_CASE(a_pattern_that_matches_no_file_is_named) {
  facts[sales].location = "sails/*.csv";
  first(sales).partitions[0] = {"", partition_state::absent, start_of_time, 1min};
  BOOST_TEST(seconds_of(10) == "no_input");
  BOOST_TEST(says("No file matches 'sails/*.csv'"));
  BOOST_TEST(!says("wall_clock_lag"));
}

BOOST_AUTO_TEST_CASE(a_recovery_is_timed_by_itself_and_inflates_no_rate) {
  seconds_of(300, [&] { flow(30); });
  const std::uint64_t carried = std::exchange(first(clicks).rows_out, 0);
  status.phase = job_phase::recovering;
  status.recoveries = 1;
  status.last_failure = "disk on fire";
  BOOST_TEST(seconds_of(4) == "recovering");
  BOOST_TEST(says("recovering 3.0 s |"));

  status.phase = job_phase::running;
  ++status.attempts;
  attempt_began = status.elapsed;
  first(clicks).rows_out = carried;
  BOOST_TEST(seconds_of(30, [&] {
               flow(30);
               BOOST_TEST(view().loads[clicks].rows_out <= 30);
             }) == "rolled_back, flowing");
  BOOST_TEST(view().loads[clicks].rows_out == 30);
}

BOOST_AUTO_TEST_CASE(figures_that_stop_coming_are_not_healthy_unless_the_job_has_ended) {
  second_of([&] { flow(); });
  uptime += 6s;
  watch->observe(status);
  BOOST_TEST(causes() == "frozen");
  BOOST_TEST(!view().is_healthy());
  BOOST_TEST(second_of() == "flowing");

  status.phase = job_phase::finished;
  second_of();
  uptime += 1h;
  BOOST_TEST(causes() == "finished");
}

BOOST_AUTO_TEST_CASE(a_worker_is_silent_or_lost_or_has_left) {
  status.workers = {{1, "a:1", true}, {2, "b:1", false}, {3, "c:1", false, 0, true}};
  for (instance_status& each : status.stages[touches].instances) each.node = 1;
  second_of();
  unanswering = {touches};
  BOOST_TEST(seconds_of(3) == "caught_up, worker_silent");
  BOOST_TEST(says("No task of worker 1 (a:1)"));
  BOOST_TEST(says("b:1      lost"));
  BOOST_TEST(says("c:1      left"));
}

BOOST_AUTO_TEST_CASE(a_standby_forgets_the_run_that_it_has_lost) {
  second_of([&] { flow(); });
  watch->stand_by();
  uptime += 1h;
  BOOST_TEST(view().phase() == "standby");
  BOOST_TEST(view().is_healthy());
  watch->note_outage("no route to the bucket");
  BOOST_TEST(says("cannot start (no route to the bucket)"));
  BOOST_TEST(second_of() == "flowing");
}

BOOST_AUTO_TEST_CASE(the_history_is_bounded) {
  first(clicks).watermark = timestamp{100s};
  seconds_of(1000, [&] { flow(); });
  const std::string history = watch->history_json();
  BOOST_TEST(history.starts_with(R"({"elapsed_seconds":[7.02E2,7.04E2,)"), history);
  BOOST_TEST(has(history, R"(4.5E3]})"), "the lag of the watermark");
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
  BOOST_TEST(aligned_table({{"注文", "a"}, {"ab", "b"}}) == "  注文  a\n  ab    b\n");
  BOOST_TEST(printable("a\x1b[2J") == "a\\x1b[2J");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
