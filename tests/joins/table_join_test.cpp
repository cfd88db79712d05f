#include <weir/tests/joins/join_story.hpp>

#include <weir/actors/operators/joins/table_join.hpp>

namespace weir {
BOOST_AUTO_TEST_SUITE(table_joins)

struct story : join_story {
  explicit story(join_kind how) : join_story{keyed_by_id, keyed_by_id} {
    result = add_table_join(job(), "result", on_k(how));
  }
};

BOOST_AUTO_TEST_CASE(
    an_unmatched_row_is_taken_back_by_its_first_partner_and_returns_after_the_last) {
  story join{join_kind::left};
  join.expect_columns({"id", "k", "gone", "id_right", "gone_right"});
  join.row(join.left, 1s, {"l", "ann", ""});
  join.expect({"+,l,ann,,, @1s"});
  join.row(join.right, 2s, {"a", "ann", ""});
  join.row(join.right, 3s, {"b", "ann", ""});
  join.expect({"-,l,ann,,, @2s", "+,l,ann,,a, @2s", "+,l,ann,,b, @3s"});
  join.row(join.right, 4s, {"a", "", "true"});
  join.row(join.right, 5s, {"b", "bob", ""});
  join.expect({"-,l,ann,,a, @4s", "-,l,ann,,b, @5s", "+,l,ann,,, @5s"});
}

BOOST_AUTO_TEST_CASE(an_update_never_shows_its_partners_as_unmatched) {
  story join{join_kind::full};
  join.row(join.left, 1s, {"l", "ann", ""});
  join.row(join.right, 2s, {"r", "ann", "no"});
  join.emitted(join.result);
  join.row(join.right, 3s, {"r", "ann", "false"});
  join.expect({"-,l,ann,,r,no @3s", "+,l,ann,,r,false @3s"});
  join.row(join.right, 4s, {"r", "ann", "false"});
  join.expect({});
}

BOOST_AUTO_TEST_CASE(a_row_with_a_null_join_key_is_unmatched_until_it_changes) {
  story join{join_kind::full};
  join.row(join.left, 1s, {"l", "", ""});
  join.row(join.right, 2s, {"r", "", ""});
  join.row(join.left, 3s, {"l", "", "true"});
  join.expect({"+,l,,,, @1s", "+,,,,r, @2s", "-,l,,,, @3s"});
}

BOOST_AUTO_TEST_CASE(a_tombstone_stops_older_changes_until_none_can_come) {
  story join{join_kind::left};
  join.row(join.left, 9s, {"l", "", "true"});
  join.row(join.left, 8s, {"l", "ann", ""});
  join.expect({});
  join.watermark(join.left, 9s);
  BOOST_TEST(join.state_rows() == 1U);
  join.watermark(join.left, 9s + 1ns);
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(a_view_feeds_a_further_join_with_all_its_copies_of_a_row) {
  join_story join{keyed_by_id, keyed_by_id};
  const stream_id view = join.input("view", {"k"}, changelog_info{});
  join.result = add_table_join(join.job(), "result", {view, join.right, {"k"}, {"k"}});
  join.expect_columns({"k", "id", "gone"});
  join.row(view, 1s, {"ann"}, -1);
  join.row(view, 1s, {"ann"}, 2);
  join.row(join.right, 2s, {"r", "ann", ""});
  join.row(view, 3s, {"ann"}, -1);
  join.row(join.right, 4s, {"r", "", "true"});
  join.expect({"+,ann,r, @2s", "+,ann,r, @2s", "-,ann,r, @3s", "-,ann,r, @4s"});
}

BOOST_AUTO_TEST_CASE(its_stages_have_stable_names) {
  story join{join_kind::inner};
  operator_harness::lines names;
  for (const stage& each : join.job().stages()) names.push_back(each.name);
  BOOST_TEST(
      names == (operator_harness::lines{"left", "right", "result/left", "result/right", "result"}),
      boost::test_tools::per_element());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
