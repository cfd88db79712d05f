#include <weir/actors/operators/over/over.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/tests/groups/table_story.hpp>
#include <weir/tests/support/seeds.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include <numeric>

namespace weir {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(window_functions)

namespace {

using lines = operator_harness::lines;
using boost::test_tools::per_element;
using bound_kind = frame_bound::kind;
using frame_unit = window_frame::unit;

schema over_columns() {
  return {{"k", column_type::int4},
          {"t", column_type::int4},
          {"x", column_type::int4},
          {"f", column_type::boolean}};
}

window_frame random_frame(std::mt19937_64& random) {
  const auto bound = [&](std::uint64_t kind) {
    frame_bound made{static_cast<bound_kind>(kind)};
    if (kind % 2 == 1) made.offset = integer_constant(static_cast<std::int64_t>(random() % 4));
    return made;
  };
  const std::uint64_t start = random() % 4;
  const std::uint64_t least_end = std::max<std::uint64_t>(start, 1);
  return {static_cast<frame_unit>(random() % 3), bound(start),
          bound(least_end + random() % (5 - least_end)),
          static_cast<window_frame::exclusion>(random() % 2 * (random() % 4))};
}

over_clause random_clause(std::mt19937_64& random, const table_story& story, bool in_time_order) {
  constexpr std::array functions{"row_number", "rank", "dense_rank", "percent_rank", "cume_dist",
                                 "ntile",      "lag",  "lead",       "nth_value",    "first_value",
                                 "last_value", "sum",  "max",        "count",        "array_agg"};
  over_clause clause{{{1, !in_time_order && random() % 2 == 0, random() % 2 == 0}}};
  for (const std::size_t count = 1 + random() % 4; clause.calls.size() < count;) {
    const std::size_t choice = random() % functions.size();
    over_call next{story.call(functions.at(choice), choice < 6 ? key_columns{} : key_columns{2})};
    if (choice >= 5 && choice <= 8)
      next.call.constants = {integer_constant(static_cast<std::int64_t>(1 + random() % 3))};
    if ((choice == 6 || choice == 7) && random() % 2 == 0) next.call.arguments.push_back(0);
    if (choice >= 8)
      next.frame =
          !clause.calls.empty() && random() % 3 == 0 ? clause.calls[0].frame : random_frame(random);
    if (choice >= 11 && random() % 4 == 0) next.call.filter = 3;
    if (!in_time_order || runs_in_time_order(next)) clause.calls.push_back(next);
  }
  return clause;
}

/// Asks of each pair of rows whether one is in the other's frame.
class naive_partition {
public:
  naive_partition(const text_rows& rows, const std::vector<sort_column>& order)
      : rows_{rows}, order_{order[0]} {
    for (std::size_t index = 0; index < rows.size(); ++index)
      groups_.push_back(index == 0 ? 0
                                   : groups_.back() +
                                         (are_peers(rows[index - 1], rows[index], order) ? 0 : 1));
  }

  [[nodiscard]] std::string result(const over_call& over, int row) const {
    const std::string& function = over.call.function;
    const int number = over.call.constants.empty()
                           ? 1
                           : static_cast<int>(over.call.constants[0].value().integer());
    const auto size = static_cast<int>(rows_.size());
    const auto before = std::ranges::lower_bound(groups_, groups_[row]) - groups_.begin();
    const auto through = std::ranges::upper_bound(groups_, groups_[row]) - groups_.begin();
    if (function == "row_number") return std::to_string(row + 1);
    if (function == "rank") return std::to_string(before + 1);
    if (function == "dense_rank") return std::to_string(groups_[row] + 1);
    if (function == "percent_rank")
      return fmt::format("{}", static_cast<double>(before) / std::max(size - 1, 1));
    if (function == "cume_dist") return fmt::format("{}", static_cast<double>(through) / size);
    if (function == "ntile") {
      int tile = 0;
      for (int end = 0; end <= row; ++tile) end += size / number + (tile < size % number ? 1 : 0);
      return std::to_string(tile);
    }
    if (function == "lag" || function == "lead") {
      const int other = row + (function == "lag" ? -number : number);
      if (other >= 0 && other < size) return rows_[other][2];
      return over.call.arguments.size() > 1 ? rows_[row][0] : "";
    }
    text_row values;
    for (int other = 0; other < size; ++other) {
      if (is_in_frame(over.frame, row, other) && (!over.call.filter || rows_[other][3] == "true"))
        values.push_back(rows_[other][2]);
    }
    return of_frame(function, number, values);
  }

private:
  static std::string of_frame(const std::string& function, int number, text_row values) {
    if (function == "last_value") return values.empty() ? "" : values.back();
    if (function.ends_with("_value")) return std::ssize(values) < number ? "" : values[number - 1];
    if (function == "array_agg") {
      std::ranges::replace(values, std::string{}, std::string{"NULL"});
      return values.empty() ? "" : "{" + line_of(values) + "}";
    }
    std::multiset<int> numbers;
    for (const std::string& each : values) {
      if (!each.empty()) numbers.insert(std::stoi(each));
    }
    if (function == "count") return std::to_string(numbers.size());
    if (numbers.empty()) return "";
    return std::to_string(function == "max" ? *numbers.rbegin()
                                            : std::accumulate(numbers.begin(), numbers.end(), 0));
  }

  [[nodiscard]] int position(frame_unit unit, int row) const {
    if (unit != frame_unit::range) return unit == frame_unit::rows ? row : groups_[row];
    if (rows_[row][1].empty()) return order_.nulls_first ? -1000 : 1000;
    return std::stoi(rows_[row][1]) * (order_.descending ? -1 : 1);
  }

  [[nodiscard]] bool is_in_frame(const window_frame& frame, int row, int other) const {
    const auto place_of = [&](const frame_bound& bound) {
      // No offset moves a null.
      if (bound.offset && frame.counts == frame_unit::range && rows_[row][1].empty()) return 0;
      const int side = static_cast<int>(bound.what) - static_cast<int>(bound_kind::current_row);
      return side * (bound.offset ? static_cast<int>(bound.offset->value().integer()) : 10'000);
    };
    const int distance = position(frame.counts, other) - position(frame.counts, row);
    const bool is_peer = groups_[other] == groups_[row];
    const std::array excluded{false, other == row, is_peer, is_peer && other != row};
    return distance >= place_of(frame.start) && distance <= place_of(frame.end) &&
           !excluded.at(static_cast<std::size_t>(frame.excludes));
  }

  const text_rows& rows_;
  sort_column order_;
  std::vector<int> groups_;
};

/// `time_column` holds the rows' event times, if they keep them.
lines naive_over(const table_story& story, const over_clause& clause,
                 std::optional<std::size_t> time_column = {}) {
  lines found;
  for (const auto& [name, rows] : sorted_partitions(story, clause.order)) {
    const naive_partition partition{rows, clause.order};
    for (int row = 0; row < std::ssize(rows); ++row) {
      text_row cells = rows[row];
      for (const over_call& each : clause.calls) cells.push_back(partition.result(each, row));
      found.push_back(
          time_column
              ? harness_line(line_of(cells), std::chrono::seconds{std::stoi(cells[*time_column])})
              : line_of(cells));
    }
  }
  return sorted(found);
}

text_row over_row(std::mt19937_64& random, std::string key, std::string order) {
  return {std::move(key), std::move(order), number_or_null(random, 5),
          random() % 2 == 0 ? "true" : "false"};
}

} // namespace

BOOST_AUTO_TEST_CASE(revised_results_equal_a_recomputation_at_every_barrier) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(80); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    table_story story{over_columns(), seed % 4 != 0};
    over_clause clause = random_clause(random, story, false);
    clause.calls.push_back({story.call("row_number")});
    const stream_id out = add_over(story.harness.job(), "over", {story.input, {0}}, clause);
    story.watch(out, key_columns{0, story.columns.size() + clause.calls.size() - 1});
    for (int turn = 0; turn < 7; ++turn) {
      const bool has_barrier = random() % 4 != 0;
      story.barriers(has_barrier);
      story.change(random, [&] {
        return over_row(random, random() % 5 == 0 ? "1" : "", number_or_null(random, 8));
      });
      if (has_barrier)
        BOOST_TEST_REQUIRE(story.standing(out) == naive_over(story, clause), per_element());
    }
  }
}

BOOST_AUTO_TEST_CASE(changes_near_the_end_of_a_partition_are_computed_from_a_bookmark) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(60); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    table_story story{over_columns(), seed % 2 != 0};
    over_clause clause = random_clause(random, story, true);
    clause.calls.resize(1 + seed % clause.calls.size());
    const stream_id out = add_over(story.harness.job(), "over", {story.input, {0}}, clause);
    for (unsigned turn = 0; turn < 10; ++turn) {
      story.change(random,
                   [&] { return over_row(random, "", std::to_string(2 * turn + random() % 4)); });
      BOOST_TEST_REQUIRE(story.standing(out) == naive_over(story, clause), per_element());
    }
  }
}

BOOST_AUTO_TEST_CASE(results_that_follow_the_watermark_only_append) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(80); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const bool by_instant = seed % 8 == 0;
    table_story story{over_columns(), false};
    const over_clause clause = random_clause(random, story, !by_instant);
    const result_timing when =
        by_instant ? result_timing::by_instant : result_timing::in_time_order;
    const stream_id out = add_over(story.harness.job(), "over", {story.input, {0}, when}, clause);
    for (int now = 0; now < 12; now += static_cast<int>(random() % 4)) {
      story.watermark(std::chrono::seconds{now});
      std::vector<given_row> rows(4);
      for (given_row& each : rows) {
        const int time = now + static_cast<int>(random() % 3);
        each = {by_instant ? over_row(random, std::to_string(time), number_or_null(random, 4))
                           : over_row(random, number_or_null(random, 2), std::to_string(time)),
                1, std::chrono::seconds{time}};
      }
      story.give(rows);
    }
    story.watermark(20s);
    if (by_instant) BOOST_TEST(story.harness.state_rows() == 0U);
    story.harness.finish();
    BOOST_TEST_REQUIRE(story.standing(out) == naive_over(story, clause, by_instant ? 0 : 1),
                       per_element());
  }
}

BOOST_AUTO_TEST_CASE(a_row_that_waits_for_its_lead_holds_the_watermark_back) {
  table_story story{over_columns(), false};
  const stream_id out =
      add_over(story.harness.job(), "over", {story.input, {0}, result_timing::in_time_order},
               {{{1}}, {{story.call("lead", {2})}}});
  story.give({{{"1", "1", "10", ""}, 1, 1s},
              {{"2", "2", "20", ""}, 1, 2s},
              {{"1", "5", "30", ""}, 1, 5s}});
  story.watermark(4s);
  BOOST_TEST(story.standing(out).empty());
  BOOST_TEST((story.harness.promised(out) == timestamp{1s}));
  story.watermark(9s);
  BOOST_TEST(story.standing(out) == lines{"1,1,10,,30 @1s"}, per_element());
  BOOST_TEST((story.harness.promised(out) == timestamp{2s}));
}

BOOST_AUTO_TEST_CASE(a_range_in_time_frees_its_rows_and_then_its_key) {
  table_story story{{{"k", column_type::text}, {"ts", column_type::timestamptz}}, false};
  const window_frame recent{
      frame_unit::range,
      {bound_kind::preceding, typed_constant(column_type::interval, "5 seconds")}};
  const stream_id out =
      add_over(story.harness.job(), "over", {story.input, {0}, result_timing::in_time_order},
               {{{1}}, {{story.call("count"), recent}}});
  lines expected;
  for (const auto& [seconds, count] :
       {std::pair{10, 1}, {15, 2}, {18, 2}, {19, 3}, {24, 2}, {30, 1}}) {
    const std::chrono::seconds time{seconds};
    const text_row row{"a", fmt::format("1970-01-01T00:00:{}Z", seconds)};
    story.watermark(time);
    story.give({{row, 1, time}});
    expected.push_back(harness_line(fmt::format("{},{}", line_of(row), count), time));
    BOOST_TEST(story.harness.state_rows() <= 5U);
  }
  story.watermark(35s);
  BOOST_TEST(story.standing(out) == expected, per_element());
  BOOST_TEST(story.harness.state_rows() > 0U);
  story.watermark(36s);
  BOOST_TEST(story.harness.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(a_day_in_a_range_is_one_of_the_sessions_zone) {
  table_story story{{{"ts", column_type::timestamptz}}, false};
  over_call count{
      story.call("count"),
      {frame_unit::range, {bound_kind::preceding, typed_constant(column_type::interval, "1 day")}}};
  count.call.timezone = "Europe/Berlin";
  const stream_id out = add_over(story.harness.job(), "over", {story.input}, {{{0}}, {count}});
  story.give({{{"2024-10-26T10:00:00Z"}}, {{"2024-10-27T11:00:00Z"}}});
  BOOST_TEST(story.standing(out) == (lines{"2024-10-26T10:00:00Z,1", "2024-10-27T11:00:00Z,2"}),
             per_element());
}

BOOST_AUTO_TEST_CASE(a_negative_offset_is_refused) {
  table_story story{over_columns(), false};
  const over_call count{story.call("count"),
                        {frame_unit::rows, {bound_kind::preceding, integer_constant(-1)}}};
  BOOST_CHECK_EXCEPTION(add_over(story.harness.job(), "over", {story.input}, {{{1}}, {count}}),
                        error, says("frame starting offset must not be negative"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
