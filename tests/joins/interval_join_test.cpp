#include <weir/tests/joins/join_story.hpp>

#include <weir/actors/operators/joins/interval_join.hpp>

namespace weir {
BOOST_AUTO_TEST_SUITE(interval_joins)

struct story : join_story {
  story(join_kind how, duration lower, duration upper) {
    result = add_interval_join(job(), "result", on_k(how), lower, upper);
  }
};

BOOST_AUTO_TEST_CASE(a_pair_appears_as_soon_as_both_rows_are_there_and_bounds_are_inclusive) {
  story join{join_kind::inner, -30s, 0s};
  for (const int time : {69, 70, 101})
    join.row(join.right, time * 1s, {"ann", std::to_string(time)});
  join.row(join.left, 100s, {"ann", "sale"});
  join.expect({"ann,sale,70 @100s"});
  join.row(join.right, 100s, {"ann", "100"});
  join.row(join.right, 100s, {"bob", "100"});
  join.expect({"ann,sale,100 @100s"});
  join.finish();
  join.expect({});
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(an_unmatched_row_waits_until_no_match_can_come_and_holds_the_watermark) {
  story join{join_kind::left, 0s, 5s};
  join.row(join.left, 10s, {"ann", "lonely"});
  join.watermark(join.left, 100s);
  join.watermark(join.right, 15s);
  join.expect({});
  BOOST_TEST((join.promised(join.result) == timestamp{10s}));
  join.watermark(join.right, 15s + 1ns);
  join.expect({"ann,lonely, @10s"});
}

BOOST_AUTO_TEST_CASE(a_match_is_remembered_after_the_partner_has_expired) {
  story join{join_kind::full, 0s, 5s};
  join.row(join.left, 10s, {"ann", "l"});
  join.row(join.right, 10s, {"ann", "r"});
  join.watermark(join.left, 50s);
  join.finish();
  join.expect({"ann,l,r @10s"});
}

BOOST_AUTO_TEST_CASE(a_null_key_joins_nothing) {
  story join{join_kind::full, 0s, 0s};
  join.row(join.left, 1s, {"", "l"});
  join.row(join.right, 1s, {"", "r"});
  join.expect({",l, @1s", ",,r @1s"});
}

BOOST_AUTO_TEST_CASE(the_widest_bounds_do_not_overflow) {
  story join{join_kind::inner, duration::min(), duration::max()};
  join.row(join.left, -4'000'000'000s, {"k", "l"});
  join.watermark(join.right, 4'000'000'000s);
  join.row(join.right, 4'000'000'000s, {"k", "r"});
  join.expect({"k,l,r @4000000000s"});
}

BOOST_AUTO_TEST_CASE(a_bound_at_one_end_frees_one_side) {
  join_story join;
  join.result = add_event_join(join.job(), "result", join.on_k(), 0s, unbounded, {});
  join.row(join.left, 10s, {"ann", "l"});
  for (const int time : {9, 10, 1'000})
    join.row(join.right, time * 1s, {"ann", std::to_string(time)});
  join.expect({"ann,l,10 @10s", "ann,l,1000 @1000s"});
  join.watermarks(2'000s);
  BOOST_TEST(join.state_rows() == 1U);
  join.row(join.right, 3'000s, {"ann", "3000"});
  join.expect({"ann,l,3000 @3000s"});
}

BOOST_AUTO_TEST_CASE(a_semi_join_does_not_keep_a_row_that_matches_at_once) {
  story join{join_kind::semi, -5s, 5s};
  join.row(join.left, 9s, {"ann", "early"});
  for (const char* value : {"a", "b"}) join.row(join.right, 10s, {"ann", value});
  const std::size_t held = join.state_rows();
  join.row(join.left, 11s, {"ann", "late"});
  join.expect({"ann,early @9s", "ann,late @11s"});
  BOOST_TEST(join.state_rows() == held);
}

BOOST_AUTO_TEST_CASE(a_renamed_column_takes_the_first_free_name) {
  operator_harness harness;
  const stream_id left = harness.input("left", {"k", "v", "v_right"});
  const stream_id right = harness.input("right", {"v", "k", "w"});
  const stream_id result =
      add_interval_join(harness.job(), "j", {left, right, {"k"}, {"k"}}, 0s, 0s);
  operator_harness::lines names;
  for (const column& each : harness.job().stream(result).columns) names.push_back(each.name);
  BOOST_TEST(names == (operator_harness::lines{"k", "v", "v_right", "v_right_right", "w"}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(late_rows_and_changelogs_cannot_feed_it) {
  operator_harness harness;
  const stream_id events = harness.input("events", {"k"});
  for (const stream_id wrong : {*harness.job().find_stream("events.late"),
                                harness.input("table", {"k"}, changelog_info{.key = {0}})}) {
    BOOST_CHECK_THROW(add_interval_join(harness.job(), "j", {events, wrong, {"k"}, {"k"}}, 0s, 0s),
                      error);
  }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
