#include <weir/tests/joins/join_story.hpp>

#include <weir/actors/operators/joins/temporal_join.hpp>

namespace weir {
BOOST_AUTO_TEST_SUITE(temporal_joins)

struct story : join_story {
  explicit story(const temporal_join_options& options = {},
                 const changelog_info& changes = keyed_by_k)
      : join_story{std::nullopt, changes} {
    result = add_temporal_join(job(), "result", on_k(join_kind::left), options);
  }
};

BOOST_AUTO_TEST_CASE(a_row_waits_for_every_version_up_to_its_time_and_holds_the_watermark) {
  story join;
  join.row(join.left, 10s, {"eur", "order"});
  join.row(join.right, 10s, {"first", "eur", ""});
  join.watermark(join.left, 100s);
  join.watermark(join.right, 10s);
  join.expect({});
  BOOST_TEST((join.promised(join.result) == timestamp{10s}));
  join.row(join.right, 10s, {"second", "eur", ""});
  join.row(join.right, 11s, {"later", "eur", ""});
  join.watermark(join.right, 10s + 1ns);
  join.expect({"eur,order,second, @10s"});
  BOOST_TEST((join.promised(join.result) == timestamp{100s}));
}

BOOST_AUTO_TEST_CASE(pruning_keeps_the_version_in_force_and_a_deletion_frees_its_key) {
  story join;
  for (const int time : {3, 1, 2, 60})
    join.row(join.right, time * 1s, {std::to_string(time), "eur", ""});
  join.row(join.right, 70s, {"", "eur", "true"});
  join.watermarks(50s);
  BOOST_TEST(join.state_rows() == 3U);
  join.row(join.left, 50s, {"eur", "a"});
  join.row(join.left, 70s, {"eur", "b"});
  join.watermarks(71s);
  join.expect({"eur,a,3, @50s", "eur,b,, @70s"});
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(max_age_is_inclusive_and_then_frees_the_version_in_force) {
  story join{{.max_age = 30s}};
  join.row(join.right, 0s, {"old", "ann", ""});
  join.row(join.right, 10s, {"new", "ann", ""});
  join.watermark(join.right, 100s);
  join.watermark(join.left, 40s);
  BOOST_TEST(join.state_rows() == 1U);
  join.row(join.left, 40s, {"ann", "in time"});
  join.row(join.left, 40s + 1ns, {"ann", "too late"});
  join.expect({"ann,in time,new, @40s", "ann,too late,, @40.000000001s"});
  join.watermark(join.left, 40s + 1ns);
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(a_result_can_name_its_version) {
  story join{{.version_column = "as_of"}};
  join.expect_columns({"k", "v", "id", "gone", "as_of"});
  join.row(join.right, 4s, {"A", "eur", ""});
  join.row(join.left, 3s, {"eur", "early"});
  join.row(join.left, 9s, {"eur", "later"});
  join.finish();
  join.expect({"eur,early,,, @3s", "eur,later,A,,4 @9s"});
}

BOOST_AUTO_TEST_CASE(a_row_that_moves_or_is_deleted_leaves_its_join_key) {
  story join{{}, keyed_by_id};
  join.row(join.right, 3s, {"7", "bob", ""});
  join.row(join.right, 1s, {"7", "ann", ""});
  join.row(join.right, 5s, {"7", "", "true"});
  for (const duration time : {2s, 4s, 5s}) {
    join.row(join.left, time, {"ann", "l"});
    join.row(join.left, time, {"bob", "l"});
  }
  join.watermarks(6s);
  join.expect(
      {"ann,l,7, @2s", "ann,l,, @4s", "ann,l,, @5s", "bob,l,, @2s", "bob,l,7, @4s", "bob,l,, @5s"});
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(of_the_rows_with_one_join_key_the_newest_that_is_left_is_found) {
  story join{{.version_column = "as_of"}, keyed_by_id};
  join.row(join.right, 1s, {"a", "usd", ""});
  join.row(join.right, 2s, {"b", "usd", ""});
  join.row(join.right, 3s, {"c", "usd", "true"});
  join.row(join.right, 5s, {"b", "", "true"});
  join.row(join.left, 4s, {"usd", "l"});
  join.row(join.left, 6s, {"usd", "l"});
  join.finish();
  join.expect({"usd,l,b,,2 @4s", "usd,l,a,,1 @6s"});
}

BOOST_AUTO_TEST_CASE(versions_that_a_join_made_tie_by_content) {
  for (const auto& order : {std::array{"a", "b"}, std::array{"b", "a"}}) {
    join_story join;
    const stream_id sales = join.input("sales", {"k"});
    const stream_id made = add_temporal_join(join.job(), "made", join.on_k(join_kind::left));
    join.result = add_temporal_join(join.job(), "result", {sales, made, {"k"}, {"k"}});
    join.watermark(join.right, 100s);
    for (const char* value : order) join.row(join.left, 1s, {"ann", value});
    join.row(sales, 1s, {"ann"});
    join.finish();
    join.expect({"ann,b, @1s"});
  }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
