#include <weir/actors/event_time/aligner.hpp>
#include <weir/actors/event_time/partition_clock.hpp>
#include <weir/actors/event_time/read_ahead.hpp>
#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/tests/support/operator_harness.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

BOOST_AUTO_TEST_SUITE(event_time)

using namespace std::chrono_literals;

/// Feeds one row at a time, with a save and restore after each, and says what became of each.
std::string fates(const time_policy& policy, const std::vector<std::int64_t>& seconds) {
  partition_clock clock{policy, 0};
  std::string story;
  const auto tell = [&](const std::vector<record>& rows, const char* fate) {
    for (const record& each : rows)
      story += std::to_string(each.time.time_since_epoch() / 1s) + fate;
  };
  for (std::size_t index = 0; index <= seconds.size(); ++index) {
    sifted_rows others;
    std::vector<record> rows;
    if (index < seconds.size())
      rows.push_back({.time = timestamp{seconds[index] * 1s}, .rank = index});
    clock.sift(rows, others);
    if (index == seconds.size()) clock.end(others);
    for (const bad_row& each : others.bad)
      story += std::to_string(seconds[each.position]) + ":bad ";
    tell(others.confirmed.take().records, " ");
    tell(others.late.take().records, ":late ");
    tell(rows, " ");

    byte_buffer saved;
    clock.save(row_writer{saved});
    cell_reader cells{saved.view()};
    clock = partition_clock{policy, 0};
    clock.restore(cells);
  }
  return story;
}

BOOST_AUTO_TEST_CASE(a_row_is_late_only_past_max_delay) {
  BOOST_TEST(fates({.max_delay = 5s}, {100, 95, 94, 101, 95}) == "100 95 94:late 101 95:late ");
  BOOST_TEST(fates({}, {100, 1}) == "100 1 ");
}

BOOST_AUTO_TEST_CASE(a_row_without_a_time_holds_from_where_its_partition_stands) {
  const time_policy policy{.max_delay = 5s};
  partition_clock clock{policy, 0};
  const auto time_given = [&](timestamp time) {
    sifted_rows others;
    std::vector<record> rows{{.time = time}};
    clock.sift(rows, others);
    return rows.at(0).time;
  };
  BOOST_CHECK(time_given(start_of_time) == start_of_time);
  BOOST_CHECK(time_given(timestamp{100s}) == timestamp{100s});
  BOOST_CHECK(time_given(start_of_time) == timestamp{100s});
  BOOST_CHECK(time_given(timestamp{8'000'000'000s}) == timestamp{8'000'000'000s});
  BOOST_CHECK(time_given(start_of_time) == timestamp{100s});
  clock.raise(timestamp{200s});
  BOOST_CHECK(time_given(start_of_time) == timestamp{200s});
}

BOOST_AUTO_TEST_CASE(a_jump_is_bad_unless_the_next_row_confirms_it) {
  const time_policy policy{.max_delay = 0s, .max_jump = 60s};
  BOOST_TEST(fates(policy, {10, 900, 20, 500, 501, 9000}) == "10 900:bad 20 500 501 9000:bad ");
  BOOST_TEST(fates(policy, {10, 900, 500}) == "10 900 500:late ");
}

constexpr int far_off = 400 * 86'400;

BOOST_AUTO_TEST_CASE(by_default_a_stray_time_costs_no_row) {
  const time_policy policy{.max_delay = 5s};
  BOOST_TEST(fates(policy, {10, 900'000, 20, 14}) == "10 900000 20 14:late ");
  BOOST_TEST(fates(policy, {900'000, 10, 20, 14}) == "900000 10 20 14:late ");
  BOOST_TEST(fates(policy, {10, 900'000, 1, 20}) == "10 900000 1:late 20 ");
  BOOST_TEST(fates(policy, {10, far_off, far_off + 1, far_off + 2, 11, 12}).ends_with("2 11 12 "));
  BOOST_TEST(fates({.max_delay = 0s, .max_jump = 60s}, {900, 10, 20}) == "900 10 20 ");
}

BOOST_AUTO_TEST_CASE(strays_in_a_row_cost_no_row_either) {
  const time_policy policy{.max_delay = 5s};
  constexpr std::int64_t year_2223 = 8'000'000'000;
  BOOST_TEST(fates(policy, {10, far_off, year_2223, 11, 5}).ends_with("0 11 5:late "));
  BOOST_TEST(fates(policy, {10, year_2223, far_off, 11, 5}).ends_with("0 11 5:late "));
  BOOST_TEST(fates(policy, {year_2223, year_2223, 11, 5}).ends_with("0 11 5:late "));
  // Only the second leap is a stray.
  BOOST_TEST(fates(policy, {10, far_off, year_2223, far_off - 6}).ends_with(":late "));
}

BOOST_AUTO_TEST_CASE(after_a_real_gap_rows_are_late_as_ever) {
  const time_policy policy{.max_delay = 5s};
  BOOST_TEST(fates(policy, {10, 900'000, 899'000, 20}) == "10 900000 899000:late 20:late ");
  BOOST_TEST(fates(policy, {10, 900'000, 1'800'000, 2'700'000, 20}) ==
             "10 900000 1800000 2700000 20:late ");
}

BOOST_AUTO_TEST_CASE(the_watermark_follows_a_leap_only_if_a_row_or_the_wall_clock_agrees) {
  const time_policy policy{.max_delay = 0s};
  partition_clock clock{policy, 0};
  const auto watermark_after = [&](duration time) {
    sifted_rows others;
    std::vector<record> rows{{.time = timestamp{time}}};
    clock.sift(rows, others);
    return clock.watermark();
  };
  BOOST_CHECK(watermark_after(10s) == start_of_time);
  BOOST_CHECK(watermark_after(11s) == timestamp{11s});
  BOOST_CHECK(watermark_after(1000h) == timestamp{11s});
  clock.trust(timestamp{1h});
  BOOST_CHECK(clock.watermark() == timestamp{11s});
  clock.trust(timestamp{2000h});
  BOOST_CHECK(clock.watermark() == timestamp{11s});
  clock.trust(timestamp{1000h});
  BOOST_CHECK(clock.watermark() == timestamp{1000h});
  BOOST_CHECK_THROW(watermark_after(12s), trusted_stray);
}

BOOST_AUTO_TEST_CASE(the_histogram_names_a_delay_that_would_have_kept_the_rows) {
  delay_histogram delays;
  delays.add(0s, 900);
  delays.add(7s, 99);
  delays.add(1h + 1ns);
  BOOST_TEST((delays.covering(0.9) == 0s));
  BOOST_TEST((delays.covering(0.999) >= 7s && delays.covering(0.999) < 8s));
  delay_histogram copy;
  copy.merge(delays);
  BOOST_TEST((copy.covering(1) == 1h + 1ns));
  BOOST_TEST((copy.covering(0.999) == delays.covering(0.999)));
}

/// An aligner over two sources, for a join whose left side needs a lead of 30 s.
struct aligned_pair : dispatcher {
  aligned_pair() {
    const stream_id left = harness.input("left", {"k"});
    const stream_id right = harness.input("right", {"k"});
    const stream_id join = add_interval_join(harness.job(), "join",
                                             {.left = left,
                                              .right = right,
                                              .left_on = {"k"},
                                              .right_on = {"k"},
                                              .align = alignment{.lead = 10s}},
                                             -30s, 0s);
    // Such sources hear of every change, and others only of those that let them go on.
    for (const stream_id source : {left, right})
      std::get<source_spec>(harness.job().at(source.stage).spec).time.idle_after = 1min;
    aligner.emplace(*this, harness.job(), layout{harness.job(), 1}, join.stage, 1);
  }

  void report(task_id source, source_activity activity, duration watermark) {
    aligner->on({source, activity, timestamp{watermark}});
  }

  void relay(address to, message mail) override { told[to.index] = std::get<read_limit>(mail); }
  void spawn_untyped(address /*at*/, any_actor /*logic*/, threading /*thread*/) override {}
  void wake_after(duration /*delay*/, recipient<wake> /*to*/, wake /*timer*/) override {}
  void stop(address /*which*/, bool /*gently*/, recipient<actor_stopped> /*watcher*/) override {}
  [[nodiscard]] duration uptime() const override { return {}; }
  [[nodiscard]] timestamp wall_clock() const override { return {}; }

  operator_harness harness;
  std::optional<watermark_aligner> aligner;
  std::array<read_limit, 2> told;
};

BOOST_FIXTURE_TEST_CASE(the_lead_covers_the_bounds_once_the_slowest_has_to_wait, aligned_pair) {
  report(0, source_activity::reading, 500s);
  report(1, source_activity::reading, 100s);
  BOOST_TEST((told[0].limit == timestamp{110s}));
  report(1, source_activity::waiting, 100s);
  BOOST_TEST((told[0].limit == timestamp{140s}));
  BOOST_TEST((told[1].limit == timestamp{110s}));
}

BOOST_FIXTURE_TEST_CASE(idle_plus_finished_is_not_the_end_of_time, aligned_pair) {
  report(0, source_activity::absent, 1s);
  report(1, source_activity::reading, 100s);
  BOOST_TEST((told[0].idle_watermark == timestamp{100s}));
  report(1, source_activity::absent, 200s);
  BOOST_TEST((told[0].idle_watermark == timestamp{200s}));
  BOOST_TEST((told[0].limit == end_of_time));
}

BOOST_AUTO_TEST_CASE(a_source_pauses_only_after_some_rows_beyond_its_limit) {
  read_ahead ahead{{7}, 100};
  ahead.on({.stage = 7, .limit = timestamp{10s}});
  ahead.note(timestamp{20s}, 99);
  BOOST_TEST(!ahead.pauses(timestamp{20s}));
  ahead.note(timestamp{30s}, 1);
  BOOST_TEST(ahead.pauses(timestamp{30s}));
  BOOST_TEST(!ahead.pauses(timestamp{10s}));
  ahead.on({.stage = 7, .limit = timestamp{20s}});
  BOOST_TEST(!ahead.pauses(timestamp{30s}));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
