#include <weir/actors/operators/windows/timer_wheel.hpp>
#include <weir/tests/support/seeds.hpp>
#include <weir/tests/windows/lone_instance.hpp>

#include <set>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(between_snapshots)

BOOST_AUTO_TEST_CASE(windows_agree_with_the_model_wherever_their_state_lies) {
  for (std::uint64_t seed = 0; seed < scaled_seeds(150); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const std::array keys{lines{}, lines{"k"}, lines{"k"}, lines{"v", "k"}};
    window_model model = random_window_model(random, keys.at(random() % keys.size()), "v");
    if (seed % 2 == 0) model.formulas.resize(seed % 8 == 0 ? 0 : 1);
    window_story story{model};
    lone_instance window{story.job(),
                         std::size_t{1} << (12 + random() % 14),
                         {.batch_rows = 50, .block_bytes = 512}};

    const std::uint64_t key_count = std::uint64_t{1} << random() % 10;
    std::vector<window_model_row> rows;
    timestamp now{-20s};
    for (int round = 0; round < 20; ++round) {
      batch_builder next;
      for (std::uint64_t left = random() % 60; left > 0; --left) {
        // Some are too long for a cell header of one byte.
        const std::uint64_t key = random() % key_count;
        const std::string name = std::string(key % 7 == 0 ? 40 : 0, 'x') + std::to_string(key);
        rows.push_back({now + std::chrono::seconds{random() % 13},
                        {key == 1 ? "" : name, std::to_string(random() % 3)}});
        for (const std::string& text : rows.back().cells)
          next.row().add(text.empty() ? cell{} : cell{cell_kind::text, text});
        next.finish_row(rows.back().time, rows.size());
      }
      window.give(next.take());
      now += std::chrono::seconds{random() % 8 == 0 ? 30 : random() % 3};
      window.advance(now);
      if (random() % 10 == 0) window.take_snapshot();
      if (random() % 20 == 0) window.restart();
    }
    window.advance(end_of_time);

    lines expected;
    for (const window_model_row& each : model.results({{"k"}, {"v"}}, rows))
      expected.push_back(to_string(each));
    std::ranges::sort(expected);
    std::ranges::sort(window.emitted);
    BOOST_REQUIRE(window.emitted == expected);
    BOOST_TEST(window.state_rows() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(rows_that_spell_a_key_differently_are_counted_together) {
  window_story story{tumbling(10s), {"count"}};
  lone_instance window{story.job(), 1 << 20};
  batch_builder rows;
  for (const cell_kind kind :
       {cell_kind::json, cell_kind::text, cell_kind::json, cell_kind::text}) {
    rows.row().add({kind, "7"}).null();
    rows.finish_row(timestamp{1s});
  }
  window.give(rows.take());
  window.advance(end_of_time);
  BOOST_TEST(window.emitted == lines{"7,0,10,4"}, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_timer_of_the_wheel_fires_as_soon_as_the_watermark_is_past_it) {
  for (std::uint64_t seed = 0; seed < scaled_seeds(60); ++seed) {
    std::mt19937_64 random{seed};
    block_manager blocks{{}, std::size_t{1} << (10 + seed % 12)};
    timer_wheel wheel{blocks, {}};
    const auto some_time = [&] { return duration{random() >> (63 - random() % (seed % 56 + 1))}; };
    std::set<std::pair<timestamp, std::string>> waiting;
    timestamp now = timestamp{} - some_time();
    for (int round = 0; round <= 50; ++round) {
      for (int number = 0; number < 10; ++number) {
        const auto added =
            waiting.emplace(shifted(now, some_time()), std::to_string(round * 10 + number)).first;
        wheel.set(added->first, {0, added->second});
      }
      if (snapshot unused; random() % 30 == 0) wheel.save(unused);
      now = round == 50 ? end_of_time : shifted(now, some_time());
      for (auto due = wheel.take_before(now); !due.empty(); due = wheel.take_before(now)) {
        for (const due_timers::timer& each : due) {
          if (each.time >= now || waiting.erase({each.time, std::string{each.key.bytes()}}) != 1)
            BOOST_FAIL("a wrong timer with seed " << seed);
        }
      }
      BOOST_REQUIRE((waiting.empty() || waiting.begin()->first >= now));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
