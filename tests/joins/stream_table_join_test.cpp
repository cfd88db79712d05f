#include <weir/tests/joins/join_story.hpp>

#include <weir/actors/operators/joins/stream_table_join.hpp>

namespace weir {
BOOST_AUTO_TEST_SUITE(stream_table_joins)

struct story : join_story {
  explicit story(const changelog_info& changes, bool broadcast = false)
      : join_story{std::nullopt, changes} {
    result = add_stream_table_join(job(), "result", on_k(join_kind::left), broadcast);
  }
};

BOOST_AUTO_TEST_CASE(rows_wait_for_the_table_to_load_and_then_for_nothing) {
  for (const bool broadcast : {false, true}) {
    story join{keyed_by_k, broadcast};
    join.row(join.left, 1s, {"ann", "early"});
    join.row(join.left, 2s, {"bob", "early"});
    join.watermark(join.left, 20s);
    join.row(join.right, 50s, {"Oslo", "ann", ""});
    join.expect({});
    BOOST_TEST((join.promised(join.result) == timestamp{1s}));
    join.loaded(join.right);
    join.expect({"ann,early,Oslo, @1s", "bob,early,, @2s"});
    BOOST_TEST((join.promised(join.result) == timestamp{20s}));
    join.row(join.right, 60s, {"Pune", "ann", ""});
    join.row(join.left, 21s, {"ann", "later"});
    join.expect({"ann,later,Pune, @21s"});
  }
}

BOOST_AUTO_TEST_CASE(a_tombstone_stops_older_changes_until_none_can_come) {
  story join{keyed_by_k};
  join.loaded(join.right);
  join.row(join.right, 9s, {"", "ann", "1"});
  join.watermark(join.right, 5s);
  join.row(join.right, 5s, {"Oslo", "ann", ""});
  join.row(join.left, 1s, {"ann", "l"});
  join.expect({"ann,l,, @1s"});
  join.watermark(join.right, 9s);
  BOOST_TEST(join.state_rows() == 1U);
  join.watermark(join.right, 9s + 1ns);
  BOOST_TEST(join.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(a_row_that_moves_or_is_deleted_uncovers_the_one_before_it) {
  story join{keyed_by_id};
  join.loaded(join.right);
  for (const int id : {1, 2, 3}) join.row(join.right, id * 1s, {std::to_string(id), "ann", ""});
  join.row(join.left, 1s, {"ann", "l"});
  join.row(join.right, 4s, {"3", "bob", ""});
  join.row(join.left, 2s, {"ann", "l"});
  join.row(join.right, 5s, {"2", "", "true"});
  join.row(join.left, 3s, {"ann", "l"});
  join.row(join.left, 3s, {"bob", "l"});
  join.expect({"ann,l,3, @1s", "ann,l,2, @2s", "ann,l,1, @3s", "bob,l,3, @3s"});
}

BOOST_AUTO_TEST_CASE(a_deletion_may_be_spelled_as_other_programs_write_it) {
  for (const char* flag : {"1", "TRUE", "True"}) {
    story join{keyed_by_id};
    join.loaded(join.right);
    join.row(join.right, 1s, {"1", "ann", "FALSE"});
    join.row(join.right, 2s, {"2", "ann", ""});
    join.row(join.right, 3s, {"2", "ann", flag});
    join.row(join.left, 1s, {"ann", "l"});
    join.expect({"ann,l,1,FALSE @1s"});
  }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
