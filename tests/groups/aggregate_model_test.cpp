#include <weir/actors/operators/groups/group_aggregate.hpp>
#include <weir/actors/operators/groups/window_aggregate.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/tests/groups/table_story.hpp>
#include <weir/tests/support/seeds.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace weir {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(aggregate_model)

namespace {

using lines = operator_harness::lines;
using boost::test_tools::per_element;

schema model_columns() {
  return {{"k", column_type::int4},
          {"x", column_type::int4},
          {"f", column_type::boolean},
          {"t", column_type::int4}};
}

text_row model_row(std::mt19937_64& random, std::int64_t seconds = 0) {
  return {number_or_null(random, 3), number_or_null(random, 12),
          random() % 2 == 0 ? "true" : "false", std::to_string(seconds)};
}

std::vector<aggregate_call> model_calls(std::mt19937_64& random, const table_story& story,
                                        bool only_mergeable) {
  constexpr std::array functions{"count",           "sum", "min", "max", "array_agg",
                                 "percentile_disc", "mode"};
  std::vector<aggregate_call> calls{story.call("count")};
  for (std::size_t count = random() % 7; count > 0; --count) {
    const std::size_t choice = random() % (only_mergeable ? 4 : functions.size());
    aggregate_call& call = calls.emplace_back(story.call(functions.at(choice), {1}));
    call.distinct = choice <= (only_mergeable ? 0 : 4) && random() % 2 == 0;
    if (random() % 3 == 0 && !(only_mergeable && call.distinct)) call.filter = 2;
    if (choice >= 4) call.order = {{1, random() % 2 == 0, false}};
  }
  return calls;
}

std::string naive_aggregate(const aggregate_call& call, const text_rows& rows) {
  if (call.arguments.empty()) return std::to_string(rows.size());
  std::vector<int> values;
  std::size_t nulls = 0;
  for (const text_row& row : rows) {
    if (call.filter && row[2] != "true") continue;
    if (row[1].empty()) {
      nulls = call.distinct ? 1 : nulls + 1;
    } else if (!call.distinct || std::ranges::count(values, std::stoi(row[1])) == 0) {
      values.push_back(std::stoi(row[1]));
    }
  }
  std::sort(values.begin(), values.end());
  if (!call.order.empty() && call.order[0].descending) std::ranges::reverse(values);
  if (call.function == "count") return std::to_string(values.size());
  if (call.function == "array_agg") {
    text_row items(values.size() + nulls, "NULL");
    std::ranges::transform(values, items.begin(), [](int each) { return std::to_string(each); });
    return items.empty() ? "" : "{" + line_of(items) + "}";
  }
  if (values.empty()) return "";
  if (call.function == "sum")
    return std::to_string(std::accumulate(values.begin(), values.end(), 0));
  if (call.function == "min") return std::to_string(values.front());
  if (call.function == "max") return std::to_string(values.back());
  if (call.function == "mode") {
    return std::to_string(*std::ranges::max_element(
        values, {}, [&](int each) { return std::ranges::count(values, each); }));
  }
  return std::to_string(
      values[static_cast<std::size_t>(std::ceil(0.3 * static_cast<double>(values.size()))) - 1]);
}

std::string naive_result(text_row label, const std::vector<aggregate_call>& calls,
                         const text_rows& rows) {
  for (const aggregate_call& each : calls) label.push_back(naive_aggregate(each, rows));
  return line_of(label);
}

std::string bound_text(int seconds) {
  byte_buffer text;
  append_time(timestamp{std::chrono::seconds{seconds}}, std::nullopt, text);
  return std::string{text.view()};
}

/// The windows of one key's rows, which are in the order of time: sessions with a gap of 2s, or
/// windows of 5s every 2s.
std::map<std::pair<int, int>, text_rows> naive_windows(const text_rows& rows, bool in_sessions) {
  std::map<std::pair<int, int>, text_rows> windows;
  text_rows session;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const int time = std::stoi(rows[index][3]);
    for (int start = time - time % 2; !in_sessions && start + 5 > time; start -= 2)
      windows[{start, start + 5}].push_back(rows[index]);
    session.push_back(rows[index]);
    if (!in_sessions || (index + 1 < rows.size() && std::stoi(rows[index + 1][3]) <= time + 2))
      continue;
    const int start = std::stoi(session[0][3]);
    windows[{start, time + 2}] = std::exchange(session, {});
  }
  return windows;
}

} // namespace

BOOST_AUTO_TEST_CASE(groups_equal_a_recomputation_at_every_barrier) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(24); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const bool retracts = seed % 2 == 0;
    const key_columns key = seed % 3 == 0 ? key_columns{} : key_columns{0};
    table_story story{model_columns(), retracts};
    std::vector<aggregate_call> calls = model_calls(random, story, false);
    // Only these are combined before they are routed.
    if (seed % 4 < 2)
      std::erase_if(calls, [&](const auto& each) { return !has_accumulator(each, retracts); });
    const stream_id out = add_aggregate(story.harness.job(), "a", {story.input, key}, calls);
    story.watch(out, key);
    const auto check = [&] {
      lines expected;
      if (key.empty()) expected.push_back(naive_result({}, calls, story.table));
      for (const auto& [name, rows] : sorted_partitions(story, {})) {
        if (!key.empty()) expected.push_back(naive_result({name}, calls, rows));
      }
      BOOST_TEST_REQUIRE(story.standing(out) == sorted(expected), per_element());
    };
    for (int turn = 0; turn < 20; ++turn) {
      const bool has_barrier = random() % 4 != 0;
      story.barriers(has_barrier);
      if (turn % 7 == 0) story.watermark(std::chrono::seconds{turn});
      if (turn % 7 != 0) story.change(random, [&] { return model_row(random); });
      if (has_barrier) check();
    }
    if (retracts) {
      std::vector<given_row> all;
      all.reserve(story.table.size());
      for (const text_row& each : story.table) all.push_back({each, -1});
      story.barriers(true);
      story.give(all);
      check();
      BOOST_TEST(story.harness.state_rows() == (key.empty() ? 1U : 0U));
    }
    story.barriers(false);
    story.change(random, [&] { return model_row(random); });
    story.harness.finish();
    story.barriers(true);
    story.harness.pass_time(1s);
    check();
    BOOST_TEST(story.harness.state_rows() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(rows_that_come_and_leave_in_one_batch_keep_a_sum_exact) {
  table_story story{{{"x", column_type::numeric}}, true};
  aggregate_call once = story.call("sum", {0});
  once.distinct = true;
  const stream_id out =
      add_aggregate(story.harness.job(), "a", {story.input}, {story.call("sum", {0}), once});
  story.give({{{"1.50"}}, {{"2"}}});
  BOOST_TEST(story.standing(out) == lines{"3.50,3.50"}, per_element());
  // Each turn runs at another parallelism.
  for (int turn = 0; turn < 3; ++turn) {
    story.give({{{"1.25"}}, {{"1.50"}, -1}, {{"2.0"}}, {{"1.25"}}});
    BOOST_TEST(story.standing(out) == lines{"6.50,3.25"}, per_element());
    story.give({{{"1.25"}, -2}, {{"1.50"}}, {{"2.0"}, -1}});
    BOOST_TEST(story.standing(out) == lines{"3.50,3.50"}, per_element());
  }
}

BOOST_AUTO_TEST_CASE(windows_equal_a_recomputation_and_are_freed) {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const bool in_sessions = seed % 2 == 0;
    table_story story{model_columns(), false};
    const std::vector<aggregate_call> calls = model_calls(random, story, seed % 4 < 2);
    assignment_request windows{story.input, sliding(5s, 2s), {0}};
    if (in_sessions) windows.windows = sessions(2s);
    const stream_id out = add_window_aggregate(story.harness.job(), "a", windows, calls);
    for (int now = 10; now < 40; now += static_cast<int>(random() % 4)) {
      story.watermark(std::chrono::seconds{now});
      std::vector<given_row> rows(random() % 4);
      for (given_row& each : rows) {
        const std::int64_t time = now + static_cast<int>(random() % 6);
        each = {model_row(random, time), 1, std::chrono::seconds{time}};
      }
      story.give(rows);
    }
    story.watermark(100s);
    lines expected;
    for (const auto& [name, all] : sorted_partitions(story, {{3}})) {
      for (const auto& [span, rows] : naive_windows(all, in_sessions)) {
        expected.push_back(harness_line(
            naive_result({name, bound_text(span.first), bound_text(span.second)}, calls, rows),
            std::chrono::seconds{span.second} - 1ns));
      }
    }
    BOOST_TEST(story.standing(out) == sorted(expected), per_element());
    BOOST_TEST(story.harness.state_rows() == 0U);
  }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
