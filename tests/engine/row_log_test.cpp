#include <weir/state/row_log/row_log.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

BOOST_AUTO_TEST_SUITE(row_logs)

struct small_log {
  explicit small_log(row_number last_number = UINT32_MAX)
      : rows{manager, {.search_span = duration{2}, .chunk_rows = 4, .last_number = last_number}} {}

  void add(key_hash hash, std::int64_t time) {
    const record row{.time = from_nanos(time), .data = "\x21x", .size = 2, .hash = hash};
    rows.append({&row, 1}, std::array<char, 1>{});
    rows.index_appended();
  }

  /// How many rows a search finds. `steps` is then how many it visited.
  std::size_t find(key_hash hash, std::int64_t from, std::int64_t to) {
    const std::array queries{row_log::query{hash, from_nanos(from), from_nanos(to)}};
    std::vector<row_log::hit> hits;
    std::size_t found = 0;
    rows.begin_search(queries);
    for (steps = 0; rows.continue_search(queries, hits); ++steps) found += hits.size();
    return found;
  }

  block_manager manager{{}, 1 << 30};
  row_log rows;
  std::size_t steps = 0;
};

BOOST_AUTO_TEST_CASE(a_narrow_search_does_not_walk_the_history_of_a_hot_key) {
  small_log log;
  for (std::int64_t time = 0; time < 10'000; ++time) log.add(2, time);
  BOOST_TEST(log.find(2, 7, 9) == 3U);
  BOOST_TEST(log.steps < 40U);
}

BOOST_AUTO_TEST_CASE(a_row_from_the_far_future_does_not_pin_the_rows_behind_it) {
  small_log log;
  log.add(2, 1'000'000);
  for (std::int64_t time = 0; time < 5'000; ++time) {
    log.add(4, time);
    log.rows.expire(from_nanos(time - 10));
    BOOST_TEST_REQUIRE(log.rows.size() < 60U);
  }
  BOOST_TEST(log.find(2, 1'000'000, 1'000'000) == 1U);
}

BOOST_AUTO_TEST_CASE(rows_stay_findable_when_their_numbers_run_out) {
  small_log log{64};
  for (std::int64_t time = 0; time < 1'000; ++time) {
    log.add(2, time);
    log.rows.expire(from_nanos(time - 10));
    if (time >= 10) BOOST_TEST_REQUIRE(log.find(2, time - 10, time - 8) == 3U);
  }
  log.rows.expire(end_of_time);
  BOOST_TEST(log.rows.size() == 0U);
  BOOST_TEST(log.manager.total_bytes() < 1024U);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
