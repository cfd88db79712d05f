#include <weir/tests/diagnosis/connectors.hpp>

namespace shop {
BOOST_AUTO_TEST_SUITE(connectors)

BOOST_AUTO_TEST_CASE(a_sound_source_and_sink_pass_and_nothing_is_replaced) {
  const testing::verdict verdict = campaign_of(log_to_database(source_bug::none, sink_bug::none));
  expect_pass(verdict);
  BOOST_TEST(verdict.replaced_sinks.empty());
}

BOOST_AUTO_TEST_CASE(a_source_that_forgets_its_offset) {
  expect_blame(campaign_of(log_to_database(source_bug::forgets_offset, sink_bug::none)),
               cause::source_does_not_resume, "log",
               {"position: '2' last row read: 1,bob", "read on: 2,cy", "opened again: 0,ann",
                "1 of the 24 input rows"});
}

BOOST_AUTO_TEST_CASE(a_source_that_is_off_by_one) {
  expect_blame(campaign_of(log_to_database(source_bug::repeats_one, sink_bug::none)),
               cause::source_does_not_resume, "log", {"read on: 2,cy", "opened again: 1,bob"});
  expect_blame(campaign_of(log_to_database(source_bug::skips_one, sink_bug::none)),
               cause::source_does_not_resume, "log", {"read on: 2,cy", "opened again: 3,ann"});
}

BOOST_AUTO_TEST_CASE(a_sink_that_appends_again_on_recovery) {
  expect_blame(campaign_of(log_to_database(source_bug::none, sink_bug::appends_on_recovery)),
               cause::sink_not_idempotent, "db",
               {"Sink 'db' is given the same rows", "just after a commit", "(2 times)",
                "1 of the 24 input rows"});
}

BOOST_AUTO_TEST_CASE(a_sink_that_does_not_complete_its_commit) {
  expect_blame(campaign_of(log_to_database(source_bug::none, sink_bug::does_not_recover)),
               cause::sink_loses_rows, "db",
               {"between a checkpoint and its commit", "disturbed: (no rows)"});
}

testing::scenario charged_by_callback(bool skips_known_ids, bool has_destination) {
  const auto charges = std::make_shared<std::vector<std::string>>();
  weir::graph job{"shop"};
  orders_of(job).sink("bank", weir::on_commit([=](const order& o, std::uint64_t id) {
                        if (!skips_known_ids || id == charges->size())
                          charges->push_back(std::to_string(o.id));
                      }));
  testing::scenario made{job};
  if (has_destination) made.destinations["bank"] = [charges] { return *charges; };
  return made;
}

BOOST_AUTO_TEST_CASE(a_callback_that_ignores_its_ids) {
  expect_blame(campaign_of([] { return charged_by_callback(false, true); }),
               cause::sink_not_idempotent, "bank", {});
  expect_pass(campaign_of([] { return charged_by_callback(true, true); }));
}

BOOST_AUTO_TEST_CASE(a_pass_says_which_sinks_it_has_not_tested) {
  const testing::verdict verdict = campaign_of([] { return charged_by_callback(false, false); });
  expect_pass(verdict);
  BOOST_TEST(verdict.replaced_sinks == std::vector<std::string>{"bank"});
  expect_phrases(verdict.report, {"Not tested: sink 'bank', replaced by a recorder"});
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace shop
