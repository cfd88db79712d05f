#include <weir/actors/operators/changes/log_stage.hpp>
#include <weir/actors/operators/changes/marks.hpp>
#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/changes/upserts.hpp>
#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/runtime/simulation/memory_source.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/log_entry.hpp>
#include <weir/tests/support/operator_story.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>

namespace weir {
BOOST_AUTO_TEST_SUITE(change_stages)

using namespace std::chrono_literals;

struct change_story : operator_story {
  struct change {
    std::int64_t count;
    duration time;
    lines cells;
  };

  /// Between two barriers.
  void changes(const std::vector<change>& all) {
    batch_builder made;
    for (const change& each : all) {
      for (const std::string& text : each.cells) made.row().text(text);
      made.finish_row(timestamp{each.time}, made_rank, each.count);
    }
    rows(from, made.take());
  }

  stream_id from;
};

BOOST_FIXTURE_TEST_CASE(upserts_become_whole_rows_that_leave_and_come, change_story) {
  from = input("t", {"id", "v", "gone"}, changelog_info{.key = {0}, .deleted = 2});
  result = as_retractions(job(), from);
  BOOST_TEST((as_retractions(job(), from) == result));
  row(from, 2s, {"1", "a", ""});
  row(from, 1s, {"1", "overtaken", ""});
  row(from, 3s, {"1", "a", ""});
  row(from, 4s, {"1", "b", ""});
  row(from, 5s, {"1", "", "true"});
  row(from, 5s, {"2", "", "true"});
  expect({"+,1,a, @2s", "-,1,a, @4s", "+,1,b, @4s", "-,1,b, @5s"});
  watermark(from, 6s);
  BOOST_TEST(state_rows() == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_row_that_passes_one_filter_of_a_union_stays, change_story) {
  from = input("t", {"id", "v"}, changelog_info{.key = {0}});
  const auto only = [&](const std::string& value) {
    return add_filter(job(), value, from,
                      [value](std::span<const record> all, std::span<char> stays) {
                        for (std::size_t index = 0; index < all.size(); ++index)
                          stays[index] = all[index].row()[1].bytes == value ? 1 : 0;
                      });
  };
  result = as_retractions(job(), add_union(job(), "both", {only("a"), only("b")}));
  row(from, 1s, {"1", "a"});
  row(from, 1s, {"2", "b"});
  row(from, 1s, {"3", "c"});
  row(from, 2s, {"2", "c"});
  expect({"+,1,a @1s", "+,2,b @1s", "-,2,b @2s"});
}

BOOST_FIXTURE_TEST_CASE(a_view_gives_one_upsert_for_each_key_in_any_order, change_story) {
  std::vector<change> moves{{1, 5s, {"1", "new"}}, {-1, 5s, {"1", "old"}}, {-1, 5s, {"2", "gone"}}};
  from = input("v", {"id", "v"}, changelog_info{});
  result = add_upserts(job(), "t", from, {0});
  for (int turn = 0; turn < 3; ++turn) {
    changes({{1, 5s, {"1", "old"}},
             {1, 5s, {"2", "gone"}},
             {1, 5s, {"3", "brief"}},
             {-1, 5s, {"3", "brief"}}});
    expect({"+,1,old @5s", "+,2,gone @5s"});
    std::rotate(moves.begin(), moves.begin() + 1, moves.end());
    changes(moves);
    expect({"+,1,new @5s", "-,2,gone @5s"});
    changes({{-1, 5s, {"1", "new"}}});
    expect({"-,1,new @5s"});
  }
  BOOST_TEST(state_rows() == 0U);
}

BOOST_FIXTURE_TEST_CASE(of_rows_with_one_key_the_next_shows_when_the_first_leaves, change_story) {
  from = input("v", {"id", "v"}, changelog_info{});
  result = add_upserts(job(), "t", from, {0});
  changes({{2, 1s, {"1", "a"}}, {1, 1s, {"1", "b"}}});
  changes({{-1, 2s, {"1", "a"}}});
  expect({"+,1,a @1s"});
  changes({{-1, 3s, {"1", "a"}}});
  expect({"+,1,b @3s"});
}

BOOST_FIXTURE_TEST_CASE(events_are_net_changes_whose_times_keep_their_order, change_story) {
  from = input("v", {"v"}, changelog_info{});
  result = add_change_events(job(), "e", from);
  changes({{3, 9s, {"a"}}, {1, 9s, {"b"}}, {-1, 9s, {"a"}}, {-1, 9s, {"b"}}});
  expect({"+,a @9s", "+,a @9s"});
  changes({{1, 2s, {"c"}}, {-1, 3s, {"a"}}});
  expect({"-,a @9s", "+,c @9s"});
}

struct log_story : change_story {
  using action = log_entry::action;

  explicit log_story(bool skips = false) {
    result = add_log_source(
        job(),
        {.name = "t", .columns = {{"id"}, {"v"}, {"gone"}}, .changelog = changelog_info{{0}, 2}},
        {.connector = simulation::memory_source({}, true),
         .time = {.max_delay = 0s},
         .skip_bad_rows = skips});
  }

  /// A `value` of `?` is unchanged. A snapshot is at the start of time, and was taken at `time`.
  void log(row_rank partition, action what, duration time, const char* id = "",
           std::string_view value = "") {
    byte_buffer unchanged;
    if (value == "?") row_writer{unchanged}.integer(1);
    batch_builder made;
    made.row().text(id).text(value).null();
    log_entry{what, what == action::snapshot ? timestamp{time} : start_of_time,
              row_view{unchanged.view()}}
        .write(made.row());
    made.finish_row(timestamp{what == action::snapshot ? 0s : time}, partition << 40U | ++position);
    rows(from, made.take());
  }

  row_rank position = 0;
};

BOOST_AUTO_TEST_CASE(the_order_of_a_log_decides_whether_or_not_it_is_loaded) {
  for (const bool is_loaded : {false, true}) {
    log_story story;
    story.log(0, log_story::action::upsert, 11s, "0", "x");
    if (is_loaded) story.loaded(story.from);
    story.log(0, log_story::action::upsert, 11s, "1", "b");
    story.log(0, log_story::action::upsert, 10s, "1", "?");
    story.log(0, log_story::action::deletion, 9s, "1");
    story.log(0, log_story::action::tombstone, 9s, "1");
    story.log(0, log_story::action::tombstone, 12s, "0");
    story.finish();
    story.expect({"+,0,x, @11s", "+,1,b, @11s", "+,1,b, @11s", "-,1,, @11s", "-,0,, @12s"});
  }
}

BOOST_FIXTURE_TEST_CASE(the_files_of_a_log_may_be_read_in_any_order, log_story) {
  log(2, action::snapshot, 9s, "1", "c");
  log(1, action::upsert, 5s, "1", "?");
  log(0, action::upsert, 3s, "1", "a");
  finish();
  expect({"+,1,c, @0s", "+,1,a, @3s", "+,1,a, @5s", "+,1,c, @9s"});
}

BOOST_FIXTURE_TEST_CASE(a_truncation_deletes_what_came_before_it_in_every_partition, log_story) {
  log(1, action::upsert, 6s, "newer", "v");
  log(1, action::upsert, 2s, "older", "v");
  log(0, action::upsert, 7s, "before", "v");
  log(0, action::truncation, 5s);
  log(0, action::upsert, 4s, "after", "v");
  finish();
  expect({"+,newer,v, @6s", "+,older,v, @2s", "-,older,v, @5s", "+,after,v, @4s"});
}

BOOST_AUTO_TEST_CASE(an_unchanged_value_that_was_never_read_is_an_error_or_null) {
  log_story strict;
  strict.log(0, log_story::action::upsert, 1s, "1", "?");
  BOOST_CHECK_THROW(strict.finish(), error);
  log_story lenient{true};
  lenient.log(0, log_story::action::upsert, 1s, "1", "?");
  lenient.finish();
  lenient.expect({"+,1,, @1s"});
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
