#include <weir/tests/simulation/sample_jobs.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(standbys_under_faults)

using namespace weir::simulation;
using namespace std::chrono_literals;

namespace {

simulator with_standbys(std::uint64_t number, bool workers) {
  weir::test::sample_join made = weir::test::make_sample_join(number);
  made.options.standbys = true;
  made.options.cluster = workers;
  return simulator{std::move(made.job), std::move(made.options)};
}

fault freeze_at(std::string who, std::string what, std::uint64_t nth, weir::duration length = 12s) {
  return {.kind = fault_kind::freeze,
          .who = std::move(who),
          .what = std::move(what),
          .nth = nth,
          .length = length};
}

} // namespace

BOOST_AUTO_TEST_CASE(joins_give_the_models_rows_whichever_coordinator_fails) {
  weir::test::check_seeds([](std::uint64_t job) { return with_standbys(job, job % 3 != 0); }, 400);
}

BOOST_AUTO_TEST_CASE(a_short_freeze_of_the_leader_is_no_takeover_and_a_long_one_is) {
  simulator job = with_standbys(1, true);
  const run_result brief = job.run({freeze_at("store", "put head", 2, 2s)});
  BOOST_TEST(brief.problem == "");
  BOOST_TEST(brief.starts == 1U);

  const run_result lasting = job.run({freeze_at("store", "put head", 2)});
  BOOST_TEST(lasting.problem == "");
  BOOST_TEST(lasting.starts >= 2U);
}

BOOST_AUTO_TEST_CASE(a_leader_may_freeze_at_any_call_and_wake_after_a_takeover) {
  for (const bool workers : {false, true}) {
    simulator job = with_standbys(2, workers);
    for (const char* what : {"put object", "put head", "has put head", "list objects",
                             "listed objects", "remove object", "save", "commit", "recover"}) {
      for (std::uint64_t nth = 1; nth <= 2; ++nth) {
        // The successor is still at work when the other wakes, and then has to restore the state.
        const run_result run = job.run(
            {freeze_at("", what, nth, 7s),
             {.kind = fault_kind::stall, .who = "join", .what = "barrier", .nth = 5, .length = 4s},
             {.kind = fault_kind::node_loss, .who = "store", .what = "saved", .nth = 4}});
        BOOST_TEST(run.problem == "", what << " #" << nth << ": " << run.problem);
        BOOST_TEST(!run.faults.empty());
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
