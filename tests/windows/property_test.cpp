#include <weir/runtime/lowering/sinks.hpp>
#include <weir/tests/support/seeds.hpp>
#include <weir/tests/support/simulate.hpp>
#include <weir/tests/windows/story.hpp>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(properties)

constexpr duration disorder = 12s;

/// Rows `k,v` around 1970, with ties, nulls and pauses, of which none is late.
std::vector<window_model_row> random_rows(std::mt19937_64& random, std::size_t count) {
  std::vector<window_model_row> rows;
  for (timestamp now{-30s}; rows.size() < count;) {
    now += std::chrono::seconds{random() % 16 == 0 ? 20 : random() % 3};
    const std::array<const char*, 5> keys{"a", "a", "b", "c", ""};
    const std::string value = std::to_string(static_cast<int>(random() % 7) - 2);
    rows.push_back({now - std::chrono::seconds{random() % 13},
                    {keys.at(random() % keys.size()), random() % 6 == 0 ? "" : value}});
  }
  return rows;
}

window_model random_model(std::mt19937_64& random) {
  return random_window_model(random, random() % 4 == 0 ? lines{} : lines{"k"}, "v");
}

const schema& row_columns() {
  static const schema columns{{"k"}, {"v"}};
  return columns;
}

BOOST_AUTO_TEST_CASE(windows_agree_with_the_model_and_close_as_soon_as_they_can) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(60); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const window_model model = random_model(random);
    const std::vector<window_model_row> rows = random_rows(random, 40);
    std::vector<window_model_row> due = model.results(row_columns(), rows);
    window_story story{model};
    const auto take_before = [&](timestamp promise) {
      lines found;
      std::erase_if(due, [&](const window_model_row& each) {
        if (each.time >= promise) return false;
        found.push_back(harness_line(to_string(each), each.time.time_since_epoch()));
        return true;
      });
      return found;
    };
    timestamp newest = start_of_time;
    for (const window_model_row& each : rows) {
      story.row(story.rows, each.time.time_since_epoch(), each.cells);
      newest = std::max(newest, each.time);
      if (seed % 5 == 0 || random() % 3 != 0) continue;
      story.advance((newest - disorder).time_since_epoch());
      BOOST_TEST((story.promised(story.result) >= newest - disorder - 1ns));
      story.expect(take_before(story.promised(story.result)));
    }
    story.expect_at_the_end(take_before(end_of_time));
  }
}

/// A job that reads random rows from a few partitions, and what the model makes of them.
struct simulated_window {
  explicit simulated_window(std::mt19937_64& random) : model{random_model(random)} {
    std::vector<simulation::input_partition> partitions(1 + random() % 3);
    for (simulation::input_partition& partition : partitions) {
      for (const window_model_row& each : random_rows(random, 30)) {
        byte_buffer cells;
        for (const std::string& text : each.cells) {
          row_writer{cells}.add(text.empty() ? cell{} : cell{cell_kind::text, text});
        }
        partition.entries.emplace_back(simulation::input_row{each.time, std::string{cells.view()}});
        rows.push_back(each);
      }
    }
    source = add_source(job, {.name = "rows", .columns = row_columns(), .time_unit = 1s},
                        {.connector = simulation::memory_source(std::move(partitions)),
                         .time = {.max_delay = disorder}});
  }

  window_model model;
  std::vector<window_model_row> rows;
  plan job;
  stream_id source;
};

BOOST_AUTO_TEST_CASE(windows_agree_with_the_model_under_faults) {
  const auto make = [](std::uint64_t number) {
    std::mt19937_64 random{number};
    simulated_window made{random};
    add_sink(made.job, "out", made.model.add_to(made.job, "window", made.source),
             {.connector = simulation::recorder()});
    simulation::simulation_options options;
    lines& expected = options.expected["out"];
    for (const window_model_row& each : made.model.results(row_columns(), made.rows)) {
      expected.push_back(to_string(each));
    }
    return simulation::simulator{std::move(made.job), std::move(options)};
  };
  check_seeds(make, 600);
}

/// Judges rows `op,k,start,end,timing,count` against the model's final `k,start,end,count`.
std::string judge_updates(const std::vector<std::string>& published, accumulation mode,
                          const std::vector<window_model_row>& expected) {
  std::multiset<std::string> standing;
  std::multiset<std::string> finals;
  std::int64_t counted = 0;
  const auto label = [&](std::string bounds, const std::string& count) {
    return mode == accumulation::discarding ? bounds : bounds.append(",").append(count);
  };
  for (const std::string& encoded : published) {
    const row_view row{encoded};
    const auto text = [&](std::size_t column) { return std::string{row[column].bytes}; };
    const std::string update = encoded.substr(2);
    if (text(0) == "-") {
      if (!standing.contains(update)) return "a row was taken back that did not stand";
      standing.erase(standing.find(update));
      continue;
    }
    standing.insert(update);
    counted += std::stoll(text(5));
    if (text(4) == "final") finals.insert(label(text(1) + "," + text(2) + "," + text(3), text(5)));
  }
  std::multiset<std::string> wanted;
  for (const window_model_row& each : expected) {
    wanted.insert(label(each.cells[0] + "," + each.cells[1] + "," + each.cells[2], each.cells[3]));
    counted -= std::stoll(each.cells[3]);
  }
  if (finals != wanted) return "the final results differ from the model's";
  if (mode == accumulation::discarding && counted != 0) return "the parts do not add up";
  if (mode == accumulation::retracting && standing.size() != finals.size()) {
    return "a provisional result still stands";
  }
  return {};
}

BOOST_AUTO_TEST_CASE(provisional_results_add_up_to_the_final_ones_under_faults) {
  const auto make = [](std::uint64_t number) {
    std::mt19937_64 random{number};
    simulated_window made{random};
    made.model = {made.model.windows, {"k"}, numbered_formulas({"count"})};
    if (std::holds_alternative<count_windows>(made.model.windows))
      made.model.windows = sessions(4s);
    const trigger fires{.early_rows = 1 + random() % 3,
                        .early_after = 1ms,
                        .mode = static_cast<accumulation>(number % 3)};
    add_sink(made.job, "out", made.model.add_to(made.job, "window", made.source, fires),
             {.connector = simulation::recorder()});
    const auto judge = [fires, expected = made.model.results(row_columns(), made.rows)](
                           const simulation::outputs& published, bool ended) {
      return ended ? judge_updates(published.at("out"), fires.mode, expected) : std::string{};
    };
    return simulation::simulator{
        [job = made.job, judge] { return simulation::subject{.job = job, .invariant = judge}; },
        {.unrepeatable = {"out"}}};
  };
  check_seeds(make, 600);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
