#include <weir/state/row_log/row_log.hpp>

#include <boost/test/unit_test.hpp>

#include <random>

namespace weir {

BOOST_AUTO_TEST_SUITE(row_logs)

struct small_log {
  explicit small_log(row_log::options chosen = {.search_span = duration{2}, .chunk_rows = 4},
                     std::size_t budget = 1 << 30)
      : manager{{}, budget}, rows{manager, chosen} {}

  void add(key_hash hash, std::int64_t time) {
    const record row{.time = from_nanos(time), .data = "\x21x", .size = 2, .hash = hash};
    rows.append({&row, 1}, std::array<char, 1>{});
    compact();
  }

  void expire(std::int64_t time) {
    rows.expire(from_nanos(time));
    compact();
  }

  /// Spills as a host does, to a store that keeps the bytes where they are.
  void compact() {
    for (bool more = true; more;) {
      more = rows.compact();
      std::vector<block> twins = manager.begin_spill();
      for (block& each : twins) each.mapped = true;
      manager.finish_spill(twins);
    }
  }

  /// The times of the rows that a search finds, in order.
  std::vector<std::int64_t> times(key_hash hash, std::int64_t from, std::int64_t to,
                                  bool marks = false, timestamp least = start_of_time) {
    const std::array queries{row_query{hash, false, from_nanos(from), from_nanos(to), least}};
    std::vector<row_hit> hits;
    std::vector<std::int64_t> found;
    rows.begin_search(queries);
    while (rows.continue_search(queries, hits)) {
      for (const row_hit& each : hits) {
        found.push_back(to_nanos(each.time));
        if (marks) rows.mark_matched(each.number);
      }
    }
    compact();
    std::ranges::sort(found);
    return found;
  }

  std::size_t find(key_hash hash, std::int64_t from, std::int64_t to) {
    return times(hash, from, to).size();
  }

  block_manager manager;
  row_log rows;
};

BOOST_AUTO_TEST_CASE(a_narrow_search_does_not_walk_the_history_of_a_hot_key) {
  small_log log;
  for (std::int64_t time = 0; time < 10'000; ++time) log.add(2, time);
  BOOST_TEST(log.find(2, 7, 9) == 3U);
  BOOST_TEST(log.rows.search_steps() < 40U);
}

BOOST_AUTO_TEST_CASE(a_row_from_the_far_future_does_not_pin_the_rows_behind_it) {
  small_log log;
  log.add(2, 1'000'000);
  for (std::int64_t time = 0; time < 5'000; ++time) {
    log.add(4, time);
    log.expire(time - 10);
    BOOST_TEST_REQUIRE(log.rows.size() < 60U);
  }
  BOOST_TEST(log.find(2, 1'000'000, 1'000'000) == 1U);
}

BOOST_AUTO_TEST_CASE(rows_stay_findable_when_their_numbers_run_out) {
  small_log log{{.search_span = duration{2}, .chunk_rows = 4, .last_number = 64}};
  for (std::int64_t time = 0; time < 1'000; ++time) {
    log.add(2, time);
    log.expire(time - 10);
    if (time >= 10) BOOST_TEST_REQUIRE(log.find(2, time - 10, time - 8) == 3U);
  }
  log.rows.expire(end_of_time);
  BOOST_TEST(log.rows.size() == 0U);
  BOOST_TEST(log.manager.total_bytes() < 1024U);
}

BOOST_AUTO_TEST_CASE(searches_that_just_miss_a_hot_key_do_not_walk_it) {
  constexpr std::size_t count = 5'000;
  small_log log{{.search_span = duration{1'000}, .chunk_rows = 16}};
  for (std::size_t row = 0; row < count; ++row) {
    log.add(2, row % 2 == 0 ? 0 : 1'002);
    BOOST_TEST_REQUIRE(log.find(2, 1, 1'001) == 0U);
  }
  BOOST_TEST(log.rows.search_steps() < 100 * count);
  BOOST_TEST(log.find(2, 0, 1'000) == count / 2);
}

BOOST_AUTO_TEST_CASE(rows_that_need_one_match_are_not_walked_again_and_again) {
  constexpr std::size_t count = 5'000;
  for (const std::size_t budget : {1 << 14, 1 << 30}) {
    small_log log{{.search_span = duration{10},
                   .tracks_unmatched = true,
                   .finds_only_unmatched = true,
                   .chunk_rows = 16},
                  budget};
    for (std::size_t row = 0; row < count; ++row) log.add(2, 5);
    BOOST_TEST(log.times(2, 0, 10, true).size() == count);
    for (std::size_t row = 0; row < count; ++row) BOOST_TEST_REQUIRE(log.find(2, 0, 10) == 0U);
    BOOST_TEST(log.rows.search_steps() < 20 * count);
  }
}

BOOST_AUTO_TEST_CASE(the_index_keeps_to_the_budget_and_stays_quick) {
  constexpr std::size_t budget = 1 << 18;
  constexpr std::uint32_t count = 100'000;
  small_log log{{.search_span = duration::max(), .chunk_rows = 1024}, budget};
  std::size_t peak = 0;
  for (std::uint32_t row = 0; row < count; ++row) {
    log.add(row * 2, row);
    peak = std::max(peak, log.manager.heap_bytes());
  }
  BOOST_TEST(peak <= budget);
  for (std::uint32_t row = 0; row < count; row += 100)
    BOOST_TEST_REQUIRE(log.find(row * 2, 0, count) == 1U);
  BOOST_TEST(log.rows.search_steps() < count / 100 * 16);
}

BOOST_AUTO_TEST_CASE(under_any_budget_a_search_finds_what_a_scan_does) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const auto below = [&](std::int64_t bound) {
      return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(bound));
    };
    const std::int64_t span = seed % 2 == 0 ? 20 : 2'000;
    const std::int64_t disorder = 1 + below(500);
    const auto some_hash = [&] { return static_cast<key_hash>(below(2) * below(50) * 2); };
    small_log log{{.search_span = duration{span},
                   .chunk_rows = std::size_t{1} << seed % 5,
                   .chunk_bytes = seed % 3 == 0 ? 5U : 1000U},
                  std::size_t{1} << (10 + seed / 2)};
    std::vector<std::pair<key_hash, std::int64_t>> all;
    for (std::int64_t now = -1'000; now < 2'000; ++now) {
      all.emplace_back(some_hash(), now + below(disorder));
      log.add(all.back().first, all.back().second);
      const std::int64_t horizon = now - 1'500;
      if (below(20) == 0) log.expire(horizon);
      if (below(10) != 0) continue;
      const key_hash hash = some_hash();
      const std::int64_t from = horizon + below(2'000);
      const std::int64_t to = from + below(span + 1);
      std::vector<std::int64_t> expected;
      for (const auto& [key, time] : all) {
        if (key == hash && time >= from && time <= to) expected.push_back(time);
      }
      std::ranges::sort(expected);
      BOOST_TEST_REQUIRE(log.times(hash, from, to) == expected);
      const std::int64_t least = from + below(2 * span);
      for (std::int64_t& time : expected) time = std::max(time, least);
      BOOST_TEST_REQUIRE(log.times(hash, from, to, false, from_nanos(least)) == expected);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
