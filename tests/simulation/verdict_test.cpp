// Each of the simulator's checks can fail.

#include <weir/tests/simulation/sample_jobs.hpp>

#include <weir/runtime/connectors/embedded/callback_sinks.hpp>
#include <weir/runtime/lowering/sinks.hpp>
#include <weir/runtime/simulation/channel_audit.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(verdicts)

using namespace std::chrono_literals;
using namespace weir;
using namespace weir::simulation;
using test::mentions;

namespace {

/// A source of `rows`, each a line of cells, which go straight to the sink `out`.
plan copy_of(const std::vector<std::vector<std::string>>& rows, stream_info info = {},
             std::shared_ptr<const sink_connector> sink = recorder(), bool endless = false) {
  input_partition input;
  for (const auto& cells : rows) input.entries.emplace_back(text_row(timestamp{1s}, cells));
  info.name = "in";
  if (info.columns.empty()) info.columns = {{"value"}};
  plan job;
  const stream_id source = add_source(
      job, info, {.connector = memory_source({input}, endless), .time = {.max_delay = 0s}});
  // Straight to the sink, without the stages that would net and mark a changelog.
  job.add({.name = "out",
           .type = "sink",
           .inputs = {{.from = source}},
           .spec = sink_spec{std::move(sink)}});
  return job;
}

class hoarder final : public stream_operator {
public:
  step on_batch(std::size_t /*input*/, const batch& rows) override {
    held_ += rows.records.size();
    return {};
  }

  [[nodiscard]] std::size_t state_rows() const override { return held_; }

private:
  std::size_t held_ = 0;
};

} // namespace

BOOST_AUTO_TEST_CASE(rows_that_differ_from_the_model_are_listed) {
  simulator job{copy_of({{"a"}, {"b"}, {"b"}}), {.expected = {{"out", {"b", "c"}}}}};
  const std::string report = to_string(job.campaign(1, 5), "");
  BOOST_TEST(mentions(report, "extra: a\n  extra: b  (2 times against 1)\n  missing: c"));
}

BOOST_AUTO_TEST_CASE(a_model_for_a_sink_that_does_not_exist_is_refused) {
  simulator job{copy_of({{"a"}}), {.expected = {{"ou", {"a"}}}}};
  BOOST_CHECK_THROW(job.campaign(1, 1), error);
}

BOOST_AUTO_TEST_CASE(a_changelog_is_judged_by_what_remains_and_may_only_take_back_what_it_added) {
  const stream_info view{.columns = {{"op"}, {"value"}}, .changelog = changelog_info{.op = 0}};
  simulator valid{copy_of({{"+", "a"}, {"+", "b"}, {"-", "a"}}, view),
                  {.expected = {{"out", {"b"}}}}};
  BOOST_TEST(valid.campaign(1, 5).passed());
  simulator invalid{copy_of({{"-", "a"}, {"+", "a"}}, view)};
  BOOST_TEST(mentions(invalid.fault_free().problem, "taken back a row that it had not added"));
}

BOOST_AUTO_TEST_CASE(state_that_is_left_at_the_end_is_named) {
  plan job = copy_of({{"a"}, {"b"}});
  job.add(
      {.name = "hoard",
       .type = "hoarder",
       .inputs = {{.from = {}, .route = routing::by_key, .key = {0}}},
       .outputs = {{.name = "hoard"}},
       .spec = operator_spec{.make = [](operator_context&) { return std::make_unique<hoarder>(); },
                             .stateful = true}});
  BOOST_TEST(mentions(simulator{job}.fault_free().problem, "'hoard' still holds 2 rows"));
}

BOOST_AUTO_TEST_CASE(a_job_that_is_stuck_says_who_waits_for_whom) {
  const auto make = [] {
    const auto never = detail::make_transaction_sink([](const sink_transaction&) {
      throw error{errc::unavailable, "down for good"};
    });
    const std::vector<std::vector<std::string>> rows(200, {"row"});
    return subject{.job = copy_of(rows, {}, never),
                   .destinations = {{"out", [](auto&) { return std::vector<std::string>{}; }}}};
  };
  const auto tighten = [](conditions& picked) {
    picked.limits = {.batch_rows = 2,
                     .credit_bytes = 1,
                     .block_rows = 2,
                     .pending_sink_bytes = 1,
                     .sink_backlog_bytes = 1};
  };
  const std::string problem =
      simulator{make, {.adjust = tighten, .patience = 2s}}.fault_free().problem;
  BOOST_TEST(mentions(problem, "in[0] waits for out[0] to read its frames"));
  BOOST_TEST(mentions(problem, "the checkpoint waits for out"));
}

BOOST_AUTO_TEST_CASE(an_endless_job_runs_until_it_has_published_enough) {
  const auto make = [] {
    return subject{
        .job = copy_of({{"a"}, {"b"}}, {}, recorder(), true),
        .until = [](const outputs& published) { return published.at("out").size() == 2; }};
  };
  test::check_seeds(simulator{make, {.expected = {{"out", {"a", "b"}}}}}, 50);
}

BOOST_AUTO_TEST_CASE(rows_sent_without_credit_are_noticed) {
  const address sender{.kind = role::task, .index = 0};
  const address receiver{.kind = role::task, .index = 1};
  const frame rows{.cost = 150, .rows = std::make_shared<batch>()};
  channel_audit audit{100};
  BOOST_TEST(audit.note(sender, receiver, rows, false));
  audit.note(receiver, sender, credit{.bytes = 150}, false);
  BOOST_TEST(audit.note(sender, receiver, rows, false));
  BOOST_TEST(!audit.note(sender, receiver, rows, false));
}

BOOST_AUTO_TEST_SUITE_END()
