#include <weir/actors/operators/windows/window_grid.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/tests/windows/story.hpp>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(scenarios)

BOOST_AUTO_TEST_CASE(a_window_closes_when_the_watermark_reaches_its_end) {
  window_story story{tumbling(10s), {"count"}};
  story.add(-1s, "a");
  story.add(0s, "a");
  story.add(10s, "a");
  story.add(9s, "a");
  story.advance(10s - 1ns);
  story.expect({"a,-10,0,1 @-0.000000001s"});
  story.advance(10s);
  story.expect({"a,0,10,2 @9.999999999s"});
  story.expect_at_the_end({"a,10,20,1"});
}

BOOST_AUTO_TEST_CASE(a_row_is_stored_once_however_many_windows_it_is_in) {
  window_story story{sliding(100s, 3s), {"count"}};
  story.add(0s, "a");
  BOOST_TEST(story.state_rows() == 1U);
  story.finish();
  BOOST_TEST(story.emitted(story.result).size() == 34U);
  BOOST_TEST(story.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(a_row_between_hopping_windows_is_in_none) {
  window_story story{sliding(2s, 5s), {"count"}};
  for (const duration time : {1s, 2s, 4s, 5s}) story.add(time, "a");
  story.expect_at_the_end({"a,0,2,1", "a,5,7,1"});
}

BOOST_AUTO_TEST_CASE(a_straggler_bridges_sessions) {
  window_story story{sessions(5s), {"count", "count_distinct(v)"}};
  story.add(30s, "a", "x");
  story.add(0s, "a", "x");
  story.add(10s, "a", "y");
  story.add(5s, "a", "x");
  story.expect_at_the_end({"a,0,15,3,2", "a,30,35,1,1"});
}

BOOST_AUTO_TEST_CASE(a_session_stays_open_while_a_row_could_land_on_its_end) {
  window_story story{sessions(5s), {"count"}};
  story.add(0s, "a");
  story.add(0s, "b");
  story.advance(5s);
  story.expect({});
  story.add(5s, "a");
  story.advance(5s + 1ns);
  story.expect({"b,0,5,1 @4.999999999s"});
  story.expect_at_the_end({"a,0,10,2"});
}

BOOST_AUTO_TEST_CASE(count_windows_follow_event_time_and_not_arrival) {
  window_story story{count_windows{2}, {"sum(v)"}};
  story.add(3s, "a", "100");
  story.add(1s, "a", "1");
  story.add(2s, "a", "10");
  story.advance(2s);
  story.expect({});
  story.advance(9s);
  story.expect({"a,1,2.000000001,11 @2s"});
  story.expect_at_the_end({"a,3,3.000000001,100"});
}

BOOST_AUTO_TEST_CASE(decimals_are_exact_and_spelled_one_way) {
  window_story story{tumbling(10s), {"sum(v)", "min(v)", "max(v)", "avg(v)", "count_distinct(v)"}};
  for (const char* value : {"0.10", "1e-1", "0.2", "0.200", "", "0.1"}) story.add(1s, "a", value);
  story.add(1s, "", "");
  story.expect_at_the_end({"a,0,10,0.7,0.1,0.2,0.14,5", ",0,10,,,,,0"});
}

BOOST_AUTO_TEST_CASE(a_cell_that_is_no_number_is_named) {
  window_story story{tumbling(10s), {"sum(v)"}};
  BOOST_TEST(fails_with("column 'v' holds 'NA'", [&] { story.add(1s, "a", "NA"); }));
}

BOOST_AUTO_TEST_CASE(rows_at_the_ends_of_time_are_counted) {
  const std::array<std::pair<window_kind, std::size_t>, 5> kinds{{{tumbling(1h), 2},
                                                                  {sliding(3ns, 1ns), 6},
                                                                  {calendar_days("Asia/Tokyo"), 2},
                                                                  {sessions(1h), 2},
                                                                  {count_windows{1}, 2}}};
  for (const auto& [kind, results] : kinds) {
    window_story story{kind, {"count"}};
    story.add(duration::min(), "a");
    story.add(duration::max() - 1ns, "a");
    story.finish();
    BOOST_TEST(story.emitted(story.result).size() == results);
    BOOST_TEST(story.state_rows() == 0U);
  }
}

std::string day_around(const std::string& zone, std::chrono::year_month_day date, duration clock) {
  const window_grid grid{"days", calendar_days(zone)};
  const window_span span = grid.span(grid.windows_at(std::chrono::sys_days{date} + clock).last);
  return weir::to_string(span.start) + " " + format_duration(span.end - span.start);
}

BOOST_AUTO_TEST_CASE(calendar_days_follow_the_clocks_of_their_zone) {
  BOOST_TEST(day_around("Europe/Berlin", 2024y / 3 / 31, 12h) == "2024-03-30T23:00:00Z 23h");
  BOOST_TEST(day_around("Europe/Berlin", 2024y / 10 / 27, 12h) == "2024-10-26T22:00:00Z 25h");
  BOOST_TEST(day_around("America/New_York", 1969y / 1 / 1, 4h) == "1968-12-31T05:00:00Z 1d");
  // This day had no midnight, and the next zone skipped a whole day.
  BOOST_TEST(day_around("America/Sao_Paulo", 2018y / 11 / 4, 3h) == "2018-11-04T03:00:00Z 23h");
  BOOST_TEST(day_around("Pacific/Apia", 2011y / 12 / 30, 10h) == "2011-12-30T10:00:00Z 1d");
  // Here the clocks went back from 00:01 to 23:01.
  BOOST_TEST(day_around("America/St_Johns", 2010y / 11 / 7, 3h) == "2010-11-07T02:30:00Z 25h");
}

BOOST_AUTO_TEST_CASE(calendar_windows_slide) {
  window_story story{fixed_windows{48h, 24h, "Asia/Tokyo"}, {"count"}};
  story.add(14h, "a");
  story.add(15h, "a");
  story.advance(15h);
  story.expect({"a,-118800,54000,1"});
  story.expect_at_the_end({"a,-32400,140400,2", "a,54000,226800,1"});
}

BOOST_AUTO_TEST_CASE(wrong_settings_are_refused_by_name) {
  const auto refused = [](const std::string& reason, const window_kind& kind,
                          const std::string& formula = "count", std::optional<trigger> fires = {}) {
    return fails_with(reason, [&] { const window_story story{kind, {formula}, fires}; });
  };
  BOOST_TEST(refused("'result': size must be above zero", tumbling(0s)));
  BOOST_TEST(refused("'result': slide must be above zero", sliding(1s, -1s)));
  BOOST_TEST(refused("'result': gap must be above zero", sessions(0s)));
  BOOST_TEST(refused("'result': size must be above zero", count_windows{0}));
  BOOST_TEST(refused("'result': unknown timezone 'Mars'", calendar_days("Mars")));
  BOOST_TEST(refused("the limit is 1000000", sliding(24h, 1ns)));
  BOOST_TEST(refused("'result': 'rows' has no column 'w'", tumbling(1s), "sum(w)"));
  BOOST_TEST(refused("did you mean 'sum'", tumbling(1s), "summ(v)"));
  BOOST_TEST(refused("'sum' needs a column", tumbling(1s), "sum"));
  BOOST_TEST(refused("'result': early_rows", tumbling(1s), "count", trigger{.early_rows = 0}));
  BOOST_TEST(refused("takes no trigger", count_windows{1}, "count", trigger{}));
  BOOST_TEST(refused("with a trigger", tumbling(1s), "count_distinct(v)", trigger{}));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
