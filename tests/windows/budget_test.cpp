// State that a step reads comes onto the heap and stays there until the operator pauses. So these
// count the rows of state that closing goes through between two pauses.

#include <weir/actors/operators/groups/group_aggregate.hpp>
#include <weir/actors/operators/joins/window_join.hpp>
#include <weir/actors/operators/windows/window_assignment.hpp>
#include <weir/tests/windows/lone_instance.hpp>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(budgets)

constexpr std::size_t small_budget = 64 << 10;
constexpr std::size_t wide_rows = 1500;
constexpr std::size_t row_width = 400;

/// Gives rows `k,v` a second apart, then closes everything at once. Returns the results.
std::size_t close_within_budget(const plan& job, std::size_t keys) {
  BOOST_TEST_INFO_SCOPE(keys << " keys");
  lone_instance instance{job, small_budget, {.block_bytes = 4096}};
  batch_builder rows;
  for (std::size_t number = 0; number < wide_rows; ++number) {
    rows.row().text(std::to_string(number % keys));
    rows.row().text(std::to_string(number) + std::string(row_width, '.'));
    rows.finish_row(timestamp{std::chrono::seconds{number}}, number);
    if (rows.rows() == 50) instance.give(rows.take());
  }

  std::size_t before = instance.state_rows();
  std::size_t most = 0;
  instance.on_pause = [&] {
    const std::size_t now = instance.state_rows();
    most = std::max(most, std::max(before, now) - std::min(before, now));
    before = now;
  };
  instance.advance(timestamp{1h});
  instance.advance(end_of_time);
  instance.on_pause();
  BOOST_TEST(instance.state_rows() == 0U);
  BOOST_TEST(most * row_width <= 3 * small_budget);
  return instance.emitted.size();
}

BOOST_AUTO_TEST_CASE(a_window_join_closes_a_slice_at_a_time) {
  for (const join_kind how : {join_kind::inner, join_kind::left}) {
    operator_story story;
    const stream_id left = story.input("left", {"k", "v"});
    const stream_id right = story.input("right", {"k", "v"});
    add_window_join(story.job(), "result", {left, right, {"k"}, {"k"}, how}, tumbling(24h));
    for (const std::size_t keys : {1U, 100U})
      BOOST_TEST(close_within_budget(story.job(), keys) ==
                 (how == join_kind::left ? wide_rows : 0));
  }
}

BOOST_AUTO_TEST_CASE(distinct_values_are_freed_a_slice_at_a_time) {
  const std::array<std::pair<window_kind, std::size_t>, 3> windows_per_key{
      {{sessions(2h), 1}, {tumbling(24h), 1}, {sliding(24h, 12h), 2}}};
  for (const auto& each : windows_per_key) {
    window_story story{each.first, {"count_distinct(v)"}};
    for (const std::size_t keys : {1U, 100U})
      BOOST_TEST(close_within_budget(story.job(), keys) == keys * each.second);
  }
}

BOOST_AUTO_TEST_CASE(the_rows_of_sessions_are_emitted_a_slice_at_a_time) {
  operator_story story;
  add_window_assignment(story.job(), "result",
                        {story.input("rows", {"k", "v"}), sessions(2h), {0}});
  for (const std::size_t keys : {1U, 100U})
    BOOST_TEST(close_within_budget(story.job(), keys) == wide_rows);
}

BOOST_AUTO_TEST_CASE(a_percentile_is_found_a_slice_at_a_time) {
  operator_story story;
  const stream_id input = story.input("rows", {"k", "v"});
  story.job().at(input.stage).outputs[0].columns[1].type = column_type::text;
  byte_buffer fraction;
  row_writer{fraction}.real(0.75);
  add_aggregate(story.job(), "result", {input, {0}, result_timing::by_instant},
                {{.function = "percentile_disc",
                  .constants = {constant(column_type::real, row_view{fraction.view()}[0])},
                  .arguments = {1},
                  .order = {{1}},
                  .result = {"v", column_type::text}}});
  lone_instance group{story.job(), small_budget, {.block_bytes = 4096}};
  const std::string padding(row_width, '.');
  batch_builder rows;
  for (int number = 1000; number < 2000; ++number) {
    rows.row().text("a").text(std::to_string(number) + padding);
    rows.finish_row(timestamp{1s});
    if (rows.rows() == 50) group.give(rows.take());
  }

  std::size_t pauses = 0;
  group.on_pause = [&] { pauses += group.emitted.empty() ? 1 : 0; };
  group.advance(timestamp{2s});
  BOOST_TEST(pauses >= 750 * row_width / small_budget);
  BOOST_TEST(group.emitted == lines{"a,1749" + padding}, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_long_queue_of_panes_turns_over_a_slice_at_a_time) {
  window_story story{sliding(3000s, 1s), {"count"}};
  lone_instance window{story.job(), 16 << 10, {.block_bytes = 1024}};
  batch_builder rows;
  for (int second = 0; second < 3000; ++second) {
    rows.row().text("a").null();
    rows.finish_row(timestamp{std::chrono::seconds{second}});
  }
  window.give(rows.take());
  window.advance(timestamp{2999s});

  // The next window drops the one older pane, and so turns over all the others.
  std::size_t pauses = 0;
  window.on_pause = [&] { ++pauses; };
  window.advance(timestamp{3000s});
  BOOST_TEST(pauses >= 5U);
  window.advance(end_of_time);
  BOOST_REQUIRE(window.emitted.size() == 5999U);
  BOOST_TEST(window.emitted[2999] == "a,0,3000,3000");
  BOOST_TEST(window.emitted[4000] == "a,1001,4001,1999");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
