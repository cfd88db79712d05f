#include <weir/tests/joins/join_story.hpp>

#include <weir/actors/operators/joins/window_join.hpp>

namespace weir {
BOOST_AUTO_TEST_SUITE(window_joins)

struct story : join_story {
  story(join_kind how, const fixed_windows& windows) {
    result = add_window_join(job(), "result", on_k(how), windows);
  }
};

BOOST_AUTO_TEST_CASE(a_window_closes_when_both_watermarks_reach_its_end) {
  story join{join_kind::full, tumbling(10s)};
  join.row(join.left, 0s, {"ann", "l"});
  join.row(join.right, 10s - 1ns, {"ann", "r"});
  join.row(join.right, 10s, {"ann", "next"});
  join.row(join.left, 3s, {"", "nobody"});
  join.row(join.right, 3s, {"", "no one"});
  join.watermark(join.left, 50s);
  join.watermark(join.right, 10s - 1ns);
  join.expect({});
  join.watermark(join.right, 10s);
  join.expect(
      {"ann,l,r,0,10 @9.999999999s", ",nobody,,0,10 @9.999999999s", ",,no one,0,10 @9.999999999s"});
  BOOST_TEST(join.state_rows() == 1U);
}

BOOST_AUTO_TEST_CASE(a_row_is_stored_once_and_is_matched_or_not_in_each_of_its_windows) {
  story join{join_kind::left, sliding(15s, 5s)};
  join.row(join.left, 4s, {"ann", "l"});
  join.row(join.right, 5s, {"ann", "r"});
  BOOST_TEST(join.state_rows() == 2U);
  join.watermarks(15s);
  join.expect(
      {"ann,l,,-10,5 @4.999999999s", "ann,l,r,-5,10 @9.999999999s", "ann,l,r,0,15 @14.999999999s"});
  BOOST_TEST(join.state_rows() == 1U);
  join.watermarks(20s);
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(windows_without_results_are_skipped) {
  // Each row is in half a million windows, and the two share one.
  story join{join_kind::inner, sliding(500'000s, 1s)};
  join.row(join.left, 0s, {"ann", "l"});
  join.row(join.right, 500'000s - 1s, {"ann", "r"});
  join.finish();
  join.expect({"ann,l,r,0,500000 @499999.999999999s"});
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(a_calendar_day_on_which_the_clocks_go_forward_has_23_hours) {
  const duration midnight = 1'711'839'600s; // 31 March 2024 in Berlin
  story join{join_kind::inner, calendar_days("Europe/Berlin")};
  join.row(join.left, midnight, {"ann", "l"});
  join.row(join.right, midnight + 23h - 1s, {"ann", "same day"});
  join.row(join.right, midnight + 23h, {"ann", "next day"});
  join.finish();
  join.expect({"ann,l,same day,1711839600,1711922400 @1711922399.999999999s"});
}

BOOST_AUTO_TEST_CASE(windows_that_are_cut_off_at_the_end_of_time_each_close) {
  story join{join_kind::left, sliding(30s, 10s)};
  join.row(join.left, duration::max() - 1ns, {"ann", "l"});
  join.finish();
  BOOST_TEST(join.emitted(join.result).size() == 3U);
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(the_bounds_of_earlier_windows_make_way_for_its_own) {
  join_story join;
  const stream_id totals = join.input("totals", {"k", "window_start"});
  join.result = add_window_join(join.job(), "j", {totals, totals, {"k"}, {"k"}}, tumbling(1s));
  join.expect_columns(
      {"k", "window_start_left", "window_start_right", "window_start", "window_end"});
}

BOOST_AUTO_TEST_CASE(wrong_settings_are_refused) {
  join_story events;
  expect_refusal([&] { add_window_join(events.job(), "j", events.on_k(), tumbling(0s)); }, "size");
  join_story table{std::nullopt, keyed_by_id};
  expect_refusal([&] { add_window_join(table.job(), "j", table.on_k(), tumbling(1s)); },
                 "changelog");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
