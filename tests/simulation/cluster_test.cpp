#include <weir/tests/simulation/sample_jobs.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(cluster_under_faults)

using namespace weir::simulation;
using namespace std::chrono_literals;

namespace {

simulator on_workers(std::uint64_t number, std::function<void(conditions&)> adjust = {}) {
  weir::test::sample_join made = weir::test::make_sample_join(number);
  made.options.cluster = true;
  made.options.adjust = std::move(adjust);
  return simulator{std::move(made.job), std::move(made.options)};
}

/// A fault in the middle of the job, at a sink's task and so on a worker.
fault on_a_worker(fault_kind kind, weir::duration length = 0s) {
  return {.kind = kind, .who = "pairs", .what = "barrier", .checkpoint = 1, .length = length};
}

} // namespace

BOOST_AUTO_TEST_CASE(joins_give_the_models_rows_whatever_fails_among_the_nodes) {
  weir::test::check_seeds([](std::uint64_t number) { return on_workers(number); }, 400);
}

BOOST_AUTO_TEST_CASE(a_short_freeze_costs_no_rollback_and_a_long_one_does) {
  simulator job = on_workers(1);
  const run_result brief = job.run({on_a_worker(fault_kind::freeze, 3s)});
  BOOST_TEST(brief.problem == "");
  BOOST_TEST(brief.status.recoveries == 0U);

  const run_result lasting = job.run({on_a_worker(fault_kind::freeze, 7s)});
  BOOST_TEST(lasting.problem == "");
  BOOST_TEST(lasting.status.recoveries == 1U);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_that_times_out_makes_way_for_the_next) {
  simulator job = on_workers(1, [](conditions& picked) { picked.checkpoint_timeout = 2s; });
  std::string warning;
  const run_result run = job.run({on_a_worker(fault_kind::stall, 3s)}, 0, {[&](const auto& line) {
                                   if (line.find("warning") != std::string::npos) warning = line;
                                 }});
  BOOST_TEST(run.problem == "");
  BOOST_TEST(run.status.checkpoints.timed_out == 1U);
  BOOST_TEST(run.status.recoveries == 0U);
  BOOST_TEST(warning.find("for pairs[") != std::string::npos, warning);
}

BOOST_AUTO_TEST_CASE(unaligned_checkpoints_keep_every_row_through_restarts_and_rescales) {
  std::uint64_t recorded = 0;
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    weir::test::sample_join made = weir::test::make_sample_join(seed, 40);
    made.options.kinds = {fault_kind::process_crash, fault_kind::actor_crash, fault_kind::stall};
    made.options.adjust = [](conditions& picked) {
      picked.checkpoints = weir::checkpoint_mode::unaligned;
      picked.checkpoint_every = 5ms;
    };
    const run_result run = simulator{std::move(made.job), std::move(made.options)}.run(seed);
    BOOST_TEST(run.problem == "", "seed " << seed << ": " << run.problem);
    recorded += run.status.checkpoints.in_flight_rows;
  }
  BOOST_TEST(recorded > 0U);
}

BOOST_AUTO_TEST_SUITE_END()
