// One row with very many results, behind a slow sink.

#include <weir/tests/support/simulate.hpp>

#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/runtime/simulation/memory_source.hpp>
#include <weir/runtime/simulation/recorder.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(fan_outs)

using namespace std::chrono_literals;

constexpr std::size_t partners = 400;

/// `committed` gets the size of the output after each commit. The source of the one row has no end,
/// since a job's last checkpoint waits for all results.
simulation::simulator hot_key_job(const std::shared_ptr<std::set<std::size_t>>& committed,
                                  bool cluster = false) {
  simulation::input_partition many;
  simulation::simulation_options options{.state_empties = false, .cluster = cluster};
  for (std::size_t row = 0; row < partners; ++row) {
    many.entries.emplace_back(simulation::text_row(timestamp{1s}, {"hot", std::to_string(row)}));
    options.expected["out"].push_back("hot," + std::to_string(row));
  }
  plan job;
  const stream_id left = add_source(job, {.name = "left", .columns = {{"k"}, {"id"}}},
                                    {.connector = simulation::memory_source({many})});
  // The pace lets the other rows arrive first.
  simulation::input_partition later;
  later.entries.assign(5, simulation::text_row(timestamp{2s}, {"cold"}));
  later.entries.emplace_back(simulation::text_row(timestamp{2s}, {"hot"}));
  const stream_id right =
      add_source(job, {.name = "right", .columns = {{"k"}}},
                 {.connector = simulation::memory_source({later}, true), .rate = 10});
  const stream_id pairs = add_interval_join(job, "pairs", {left, right, {"k"}, {"k"}}, 0s, 10s);
  add_sink(job, "out", pairs, {.connector = simulation::recorder(), .rate = 200});

  options.adjust = [](simulation::conditions& run) {
    run.limits.batch_rows = 10;
    run.limits.credit_bytes = 500;
    run.checkpoint_every = 100ms;
  };
  const auto make = [=] {
    return simulation::subject{.job = job, .until = [=](const simulation::outputs& published) {
                                 const auto found = published.find("out");
                                 if (found == published.end()) return false;
                                 committed->insert(found->second.size());
                                 return found->second.size() >= partners;
                               }};
  };
  return simulation::simulator{make, options};
}

BOOST_AUTO_TEST_CASE(commits_go_on_while_the_results_drain) {
  const auto committed = std::make_shared<std::set<std::size_t>>();
  const simulation::run_result run = hot_key_job(committed).run(std::vector<simulation::fault>{});
  BOOST_TEST(run.problem == "");
  BOOST_TEST(committed->size() > 6U);
}

BOOST_AUTO_TEST_CASE(each_result_appears_once_through_faults_and_rescaling) {
  for (const bool cluster : {false, true})
    check_seeds(hot_key_job(std::make_shared<std::set<std::size_t>>(), cluster), 30);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
