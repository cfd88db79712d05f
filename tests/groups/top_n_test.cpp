#include <weir/actors/operators/groups/group_aggregate.hpp>
#include <weir/actors/operators/ranks/top_n.hpp>
#include <weir/actors/operators/windows/built_in_aggregates.hpp>
#include <weir/tests/groups/table_story.hpp>
#include <weir/tests/support/seeds.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(top_lists)

namespace {

using lines = operator_harness::lines;
using boost::test_tools::per_element;

schema ranked_columns() {
  return {{"k", column_type::int4},
          {"t", column_type::int4},
          {"x", column_type::int4},
          {"y", column_type::int4}};
}

top_list random_list(std::mt19937_64& random) {
  constexpr std::array<std::uint64_t, 6> limits{0, 1, 2, 3, 5, 35};
  top_list list{.order = {{2, random() % 2 == 0, random() % 2 == 0}},
                .offset = random() % 2 * (random() % 4),
                .places = static_cast<row_ranking>(random() % 4 % 3)};
  if (random() % 8 != 0) list.limit = limits.at(random() % limits.size());
  if (random() % 2 == 0) list.place_column = "place";
  return list;
}

/// Also counts the different rows that are not behind the last place.
lines naive_top(const table_story& story, const top_list& list, bool with_times,
                std::size_t& needed) {
  lines found;
  std::set<text_row> kept;
  for (const auto& [name, rows] : sorted_partitions(story, list.order)) {
    std::uint64_t place = 0;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (list.places == row_ranking::row_number || index == 0 ||
          !are_peers(rows[index - 1], rows[index], list.order))
        place = list.places == row_ranking::dense_rank ? place + 1 : index + 1;
      if (list.limit && place > list.offset + *list.limit) break;
      text_row cells = *kept.insert(rows[index]).first;
      if (place <= list.offset) continue;
      if (list.place_column) cells.push_back(std::to_string(place));
      found.push_back(with_times
                          ? harness_line(line_of(cells), std::chrono::seconds{std::stoi(cells[1])})
                          : line_of(cells));
    }
  }
  needed = kept.size();
  return sorted(found);
}

} // namespace

BOOST_AUTO_TEST_CASE(a_list_equals_a_recomputation_at_every_barrier) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(60); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const bool retracts = seed % 2 == 0;
    table_story story{ranked_columns(), retracts};
    const top_list list = random_list(random);
    const stream_id out = add_top_n(story.harness.job(), "top", {story.input, {0}}, list);
    const bool has_key = list.place_column && list.places == row_ranking::row_number;
    story.watch(out, has_key ? std::optional{key_columns{0, 4}} : std::nullopt);
    for (int turn = 0; turn < 18; ++turn) {
      const bool has_barrier = random() % 4 != 0;
      story.barriers(has_barrier);
      story.change(random, [&] {
        return text_row{random() % 5 == 0 ? "1" : "", "0", number_or_null(random, 9),
                        std::to_string(random() % 3)};
      });
      if (!has_barrier) continue;
      std::size_t needed = 0;
      BOOST_TEST_REQUIRE(story.standing(out) == naive_top(story, list, false, needed),
                         per_element());
      if (!retracts) BOOST_TEST_REQUIRE(story.harness.state_rows() <= needed);
    }
    story.harness.finish();
    BOOST_TEST(story.harness.state_rows() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(a_list_that_follows_the_watermark_only_appends) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(30); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const bool by_instant = seed % 2 == 0;
    table_story story{ranked_columns(), false};
    top_list list = random_list(random);
    if (!by_instant) list.order.insert(list.order.begin(), {1});
    const result_timing when =
        by_instant ? result_timing::by_instant : result_timing::in_time_order;
    const stream_id out = add_top_n(story.harness.job(), "top", {story.input, {0}, when}, list);
    for (int now = 0; now < 8; now += static_cast<int>(random() % 2)) {
      story.watermark(std::chrono::seconds{now});
      std::vector<given_row> rows(4);
      for (given_row& each : rows) {
        const int time = now + static_cast<int>(random() % 3);
        const std::string key = by_instant ? std::to_string(time) : number_or_null(random, 3);
        each = {
            {key, std::to_string(time), number_or_null(random, 3), std::to_string(random() % 2)},
            1,
            std::chrono::seconds{time}};
      }
      story.give(rows);
    }
    story.watermark(20s);
    std::size_t needed = 0;
    BOOST_TEST(story.standing(out) == naive_top(story, list, true, needed), per_element());
    BOOST_TEST(story.harness.state_rows() <= (by_instant ? 0U : 4U));
  }
}

BOOST_AUTO_TEST_CASE(undeclared_cells_sort_as_numbers_then_as_times_then_as_text) {
  table_story story{{{"x"}}, false};
  const stream_id out = add_top_n(story.harness.job(), "top", {story.input},
                                  {.order = {{0, true}}, .limit = 6, .place_column = "place"});
  story.give({{{"9"}},
              {{"10"}},
              {{"-2.5"}},
              {{""}},
              {{"b"}},
              {{"2024-01-01T08:00:00Z"}},
              {{"2024-01-01T12:00:00+05:00"}}});
  BOOST_TEST(story.standing(out) ==
                 sorted({"b,1", "2024-01-01T08:00:00Z,2", "2024-01-01T12:00:00+05:00,3", "10,4",
                         "9,5", "-2.5,6"}),
             per_element());
}

BOOST_AUTO_TEST_CASE(a_time_column_is_read_as_its_source_writes_it) {
  const std::vector<time_format> formats{{.pattern = "%d%m%Y"}};
  for (const bool retracts : {false, true}) {
    table_story story{{{"at"}}, retracts};
    plan& job = story.harness.job();
    const stream_id first =
        add_top_n(job, "first", {story.input}, {.order = {{0}}, .limit = 1, .times = {formats}});
    aggregate_formula greatest = aggregate_formula::parse("last", "max(at)");
    greatest.times = formats;
    const stream_id last =
        add_aggregate(job, "last", {story.input}, {greatest.bind(story.columns)});
    for (const char* each : {"01022024", "31012024", "15012024"}) story.give({{{each}}});
    BOOST_TEST(std::ranges::count(story.harness.emitted(first), "+,15012024 @0s") == 1);
    BOOST_TEST(story.standing(last) == lines{"01022024"}, per_element());
  }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
