#include <weir/actors/operators/process/dedup.hpp>
#include <weir/runtime/lowering/sinks.hpp>
#include <weir/tests/support/dedup_model.hpp>
#include <weir/tests/support/operator_harness.hpp>
#include <weir/tests/support/simulate.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

BOOST_AUTO_TEST_SUITE(deduplication)

using namespace std::chrono_literals;
using lines = operator_harness::lines;

BOOST_AUTO_TEST_CASE(the_earliest_row_wins_whatever_arrives_first_and_the_horizon_is_inclusive) {
  operator_harness harness;
  const stream_id rows = harness.input("rows", {"id"});
  const stream_id unique = add_dedup(harness.job(), "unique", rows, {.on = {"id"}, .within = 10s});
  for (const duration time : {3s, 1s, 11s, 12s}) harness.row(rows, time, {"a"});
  harness.watermark(rows, 1s);
  BOOST_TEST(harness.emitted(unique).empty());
  harness.watermark(rows, 13s);
  BOOST_TEST(harness.emitted(unique) == (lines{"a @12s", "a @1s"}),
             boost::test_tools::per_element());
  BOOST_TEST(harness.state_rows() == 1U);
  harness.watermark(rows, 23s);
  BOOST_TEST(harness.state_rows() == 0U);
}

struct retry {
  duration time;
  std::string id;
  std::string serial;
};

/// Up to five seconds out of order, with ties and null ids.
std::vector<retry> random_retries(std::uint64_t seed, int count) {
  simulation::random_source random{seed};
  std::vector<retry> rows;
  rows.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) {
    rows.push_back({(index / 3 + static_cast<int>(random.below(6))) * 1s,
                    random.one_in(15) ? "" : std::to_string(random.below(30)),
                    std::to_string(index)});
  }
  return rows;
}

std::vector<retry> kept_of(const std::vector<retry>& rows) {
  return test::naive_dedup(
      rows, [](const retry& each) { return each.id; }, 12s);
}

BOOST_AUTO_TEST_CASE(a_filter_that_always_says_maybe_loses_no_row) {
  for (const std::size_t filter_bits : {0U, 12U}) {
    operator_harness harness;
    const stream_id input = harness.input("rows", {"id", "serial"});
    const stream_id unique = add_dedup(harness.job(), "unique", input,
                                       {.on = {"id"}, .within = 12s, .filter_bits = filter_bits});
    const std::vector<retry> rows = random_retries(1, 200);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      harness.watermark(input, static_cast<int>(index / 3) * 1s);
      harness.row(input, rows[index].time, {rows[index].id, rows[index].serial});
    }
    harness.finish();
    lines expected;
    for (const retry& each : kept_of(rows))
      expected.push_back(harness_line(each.id + "," + each.serial, each.time));
    std::sort(expected.begin(), expected.end());
    BOOST_TEST(harness.emitted(unique) == expected, boost::test_tools::per_element());
    BOOST_TEST(harness.state_rows() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(under_faults_it_keeps_what_the_naive_model_keeps) {
  test::check_seeds(
      [](std::uint64_t number) {
        const std::vector<retry> rows = random_retries(number, 90);
        simulation::input_partition partition;
        for (const retry& each : rows)
          partition.entries.emplace_back(
              simulation::text_row(timestamp{each.time}, {each.id, each.serial}));
        lines expected;
        for (const retry& each : kept_of(rows)) expected.push_back(each.id + "," + each.serial);
        plan job;
        const stream_id input = add_source(
            job, {.name = "rows", .columns = {{"id"}, {"serial"}}},
            {.connector = simulation::memory_source({partition}), .time = {.max_delay = 5s}});
        add_sink(job, "out", add_dedup(job, "unique", input, {.on = {"id"}, .within = 12s}),
                 {.connector = simulation::recorder()});
        return simulation::simulator{job, {.expected = {{"out", expected}}}};
      },
      100);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
