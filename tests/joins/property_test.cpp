// Random inputs against the naive model: by hand with a rescale after every row, and then as whole
// jobs under the simulator.

#include <weir/tests/joins/join_story.hpp>
#include <weir/tests/support/seeds.hpp>

#include <weir/runtime/lowering/sinks.hpp>
#include <weir/tests/support/join_model.hpp>
#include <weir/tests/support/simulate.hpp>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(join_properties)

using lines = operator_harness::lines;

/// Makes up a stream with ties, stragglers, gaps, null keys, moves and deletions.
struct random_input : model_input {
  random_input(std::mt19937_64& generator, const std::string& name, bool is_table)
      : model_input{{.name = name, .columns = {{"id"}, {"k"}, {"gone"}, {"v"}}, .time_unit = 1s}},
        random{&generator} {
    if (is_table) stream.changelog = below(3) == 0 ? keyed_by_k : keyed_by_id;
  }

  [[nodiscard]] int below(unsigned bound) const { return static_cast<int>((*random)() % bound); }

  const window_model_row& add_row() {
    const bool deletes = below(5) == 0;
    const bool needs_k = stream.changelog && stream.changelog->key == keyed_by_k.key;
    const bool lacks_k = !needs_k && below(deletes ? 2 : 10) == 0;
    return rows.emplace_back(window_model_row{
        timestamp{watermark + below(below(15) == 0 ? 100 : 8) * 1s},
        {"i" + std::to_string(below(7)), lacks_k ? "" : "k" + std::to_string(below(3)),
         deletes ? "true" : "", stream.name + std::to_string(rows.size())}});
  }

  timestamp advance() { return timestamp{watermark += below(8) * 1s}; }

  std::mt19937_64* random;
  duration watermark = -40s;
};

std::array<random_input, 2> random_inputs(std::mt19937_64& random, join_type type) {
  const bool looks_up = type == join_type::temporal || type == join_type::stream_table;
  const bool both_tables = type == join_type::table;
  return {random_input{random, "a", both_tables},
          random_input{random, "b", both_tables || (looks_up && random() % 4 != 0)}};
}

/// What remains of a changelog in the form of `operator_harness::emitted`.
lines remaining(const lines& changes) {
  std::multiset<std::string> rows;
  for (const std::string& line : changes) {
    const std::string row = line.substr(2, line.find(" @") - 2);
    // In sorted order, every `+` comes first.
    if (line[0] == '+') {
      rows.insert(row);
    } else {
      BOOST_TEST_REQUIRE(!rows.extract(row).empty(), "never added: " << row);
    }
  }
  return {rows.begin(), rows.end()};
}

lines text_of(const std::vector<window_model_row>& rows, bool with_times) {
  lines text;
  for (const window_model_row& row : rows) {
    text.push_back(with_times ? harness_line(to_string(row), row.time.time_since_epoch())
                              : to_string(row));
  }
  std::ranges::sort(text);
  return text;
}

void check_by_hand(join_type type, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  const join_model join = random_join_model(random, type, {"k"});
  std::array<random_input, 2> sides = random_inputs(random, type);
  join_story story;
  std::vector<stream_id> inputs;
  inputs.reserve(sides.size());
  for (const random_input& each : sides) {
    inputs.push_back(
        story.input(each.stream.name, {"id", "k", "gone", "v"}, each.stream.changelog));
  }
  story.result = join.add_to(story.job(), "result", inputs[left_side], inputs[right_side]);

  for (int index = 0; index < 50; ++index) {
    const std::size_t side = random() % 2;
    if (random() % 3 == 0) story.watermark(inputs[side], sides[side].advance().time_since_epoch());
    const window_model_row& added = sides[side].add_row();
    story.row(inputs[side], added.time.time_since_epoch(), added.cells);
    if (type == join_type::stream_table && index >= 10) {
      story.loaded(inputs[right_side]);
      story.expect(text_of(join.results(sides[left_side], sides[right_side]), true));
      sides[left_side].rows.clear();
    }
  }
  story.finish();
  const bool is_view = type == join_type::table;
  const lines emitted = story.emitted(story.result);
  BOOST_TEST((is_view ? remaining(emitted) : emitted) ==
                 text_of(join.results(sides[left_side], sides[right_side]), !is_view),
             boost::test_tools::per_element());
  BOOST_TEST(story.state_rows() == 0U);
}

BOOST_AUTO_TEST_CASE(each_join_does_what_nested_loops_do) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(150); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    check_by_hand(static_cast<join_type>(seed % 5), seed);
  }
}

stream_id add_random_source(plan& job, random_input& input) {
  std::vector<simulation::input_partition> partitions(1 + input.below(3));
  for (simulation::input_partition& each : partitions) {
    input.watermark = -40s;
    for (std::size_t row = 0; row < 18 / partitions.size(); ++row) {
      if (input.below(3) == 0) each.entries.emplace_back(input.advance());
      const window_model_row& added = input.add_row();
      byte_buffer cells;
      for (const std::string& text : added.cells) {
        row_writer{cells}.add(text.empty() ? cell{} : cell{cell_kind::text, text});
      }
      each.entries.emplace_back(simulation::input_row{added.time, std::string{cells.view()}});
    }
  }
  return add_source(job, input.stream,
                    {.connector = simulation::memory_source(std::move(partitions))});
}

/// With `chained`, a table join's view is joined with its right table once more, on another column.
void check_under_faults(join_type type, bool chained = false,
                        const std::function<void(simulation::conditions&)>& adjust = {}) {
  const auto make = [=](std::uint64_t number) {
    std::mt19937_64 random{number};
    const join_model join = random_join_model(random, type, {"k"});
    std::array<random_input, 2> sides = random_inputs(random, type);
    plan job;
    const stream_id left = add_random_source(job, sides[left_side]);
    const stream_id right = add_random_source(job, sides[right_side]);
    stream_id result = join.add_to(job, "join", left, right);
    auto expected = join.results(sides[left_side], sides[right_side]);
    if (chained) {
      const join_model further = random_join_model(random, type, {"id"});
      expected = further.results({job.stream(result), expected}, sides[right_side]);
      result = further.add_to(job, "further", result, right);
    }
    add_sink(job, "out", result, {.connector = simulation::recorder()});
    simulation::simulation_options options{.expected = {{"out", text_of(expected, false)}}};
    options.adjust = adjust;
    return simulation::simulator{job, options};
  };
  check_seeds(make, 200);
}

BOOST_AUTO_TEST_CASE(window_joins_survive_faults) { check_under_faults(join_type::window); }

BOOST_AUTO_TEST_CASE(temporal_joins_survive_faults) { check_under_faults(join_type::temporal); }

BOOST_AUTO_TEST_CASE(stream_table_joins_survive_faults) {
  check_under_faults(join_type::stream_table);
}

BOOST_AUTO_TEST_CASE(a_broadcast_table_outlives_a_rescale_from_instances_at_unequal_watermarks) {
  check_under_faults(join_type::stream_table, false, [](simulation::conditions& run) {
    run.checkpoints = checkpoint_mode::unaligned;
  });
}

BOOST_AUTO_TEST_CASE(table_joins_survive_faults) { check_under_faults(join_type::table); }

BOOST_AUTO_TEST_CASE(chains_of_table_joins_survive_faults) {
  check_under_faults(join_type::table, true);
}

BOOST_AUTO_TEST_CASE(a_sink_that_holds_rows_back_never_traps_an_unaligned_barrier) {
  check_under_faults(join_type::window, false, [](simulation::conditions& run) {
    run.checkpoints = checkpoint_mode::unaligned;
    run.limits.batch_rows = run.limits.block_rows = 1;
    run.limits.credit_bytes = run.limits.pending_sink_bytes = 1;
  });
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
