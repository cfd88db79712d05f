#include <weir/tests/monitor/watched_join.hpp>

#include <weir/actors/tasks/hot_key_sampler.hpp>
#include <weir/actors/tasks/row_sampler.hpp>
#include <weir/runtime/monitor/data_guard.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir {
namespace {

std::string verdict_on(const data_guard& guard, const requester& request) {
  const std::optional<clearance> given = guard.clearance_of(request);
  return !given ? "refused" : given == clearance::data ? "data" : "figures";
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(users_data, watched_join)

BOOST_AUTO_TEST_CASE(without_a_token_only_a_direct_request_on_loopback_gets_data) {
  const data_guard local{"127.0.0.1", {}};
  for (const char* host : {"127.0.0.1:80", "localhost", "LocalHost:8080", "[::1]:80", "[::1]"})
    BOOST_TEST(verdict_on(local, {"127.0.0.1", host}) == "data", host);
  for (const char* host :
       {"", "rebound.test:80", "localhost.rebound.test", "127.0.0.1.rebound.test",
        "localhost:80@rebound.test", "192.0.2.1:80", "[::ffff:192.0.2.1]"}) {
    BOOST_TEST(verdict_on(local, {"127.0.0.1", host}) == "figures", host);
  }
  BOOST_TEST(verdict_on(local, {"192.0.2.1", "localhost"}) == "figures");
  BOOST_TEST(verdict_on(local, {"127.0.0.1", "localhost", "", true}) == "figures");
  BOOST_TEST(verdict_on(data_guard{"0.0.0.0", {}}, {"127.0.0.1", "localhost"}) == "figures");
}

BOOST_AUTO_TEST_CASE(with_a_token_only_the_token_counts) {
  const std::string token = "0123456789abcdef";
  const data_guard guard{"127.0.0.1", token};
  BOOST_TEST(verdict_on(guard, {"192.0.2.1", "jobs.test", "bearer " + token, true}) == "data");
  BOOST_TEST(verdict_on(guard, {"127.0.0.1", "localhost"}) == "figures");
  BOOST_TEST(verdict_on(guard, {"127.0.0.1", "localhost", "Basic " + token}) == "figures");
  for (const std::string& wrong : {std::string{}, token.substr(1), token + "0"})
    BOOST_TEST(verdict_on(guard, {"127.0.0.1", "localhost", "Bearer " + wrong}) == "refused");
  for (const char* weak : {"", "short", "sixteen or more with spaces"})
    BOOST_CHECK_THROW(data_guard("127.0.0.1", weak), error);
}

BOOST_AUTO_TEST_CASE(a_view_of_figures_has_no_row_key_or_error_anywhere) {
  begin();
  first(sales).counters = {{"read", 100}, {"late", 50}, {"bad", 50}};
  first(sales).late_rows = {{.cells = {"secret-late"}, .partition = "sales.csv", .position = 7}};
  first(sales).bad_rows = {{.cells = {"secret-bad"}, .partition = "x", .reason = "secret-reason"}};
  first(out).latest_rows = {{.cells = {"secret-result"}}};
  first(touches) = {.rows_in = 9, .busy = 1s, .hot_key = "secret-key", .hot_key_share = 1};
  status.recoveries = 1;
  status.last_failure = "secret-failure";
  const auto everything = [&](clearance viewer) {
    return status_json(view(viewer)) + status_text(view(viewer)) + watch->history_json();
  };
  BOOST_TEST(second_of() == "hot_key late_rows bad_rows rolled_back");
  BOOST_TEST(has(everything(clearance::figures), "one key has about 100%"));
  BOOST_TEST(!has(everything(clearance::figures), "secret"));

  first(touches).trouble = "secret-error";
  status.stages[out].trouble = "secret-outage";
  second_of();
  BOOST_TEST(!has(everything(clearance::figures), "secret"));
  for (const char* kind : {"late", "bad", "reason", "result", "key", "failure", "error", "outage"})
    BOOST_TEST(has(everything(clearance::data), std::string{"secret-"} + kind));
}

BOOST_AUTO_TEST_CASE(samples_outlast_a_rollback_and_a_row_that_is_read_again_shows_once) {
  const auto late_lines = [&](const std::vector<std::uint64_t>& lines) {
    second_of([&] {
      first(sales).late_rows.clear();
      for (const std::uint64_t line : lines)
        first(sales).late_rows.push_back({timestamp{uptime}, {}, 1, "sales.csv", line});
    });
    std::string shown;
    const job_view seen = view();
    for (const row_sample& each : seen.samples[sales].late) shown += std::to_string(each.position);
    return shown;
  };
  BOOST_TEST(late_lines({1, 2, 3, 4}) == "1234");
  ++status.attempts;
  BOOST_TEST(late_lines({}) == "1234");
  BOOST_TEST(late_lines({4, 5, 6}) == "23456");
}

BOOST_AUTO_TEST_CASE(a_sampler_keeps_the_start_of_the_last_few_rows) {
  std::string long_text;
  for (int letter = 0; letter < 100'000; ++letter) long_text += "語";
  batch_builder made;
  for (int row = 0; row < 8; ++row) {
    made.row().integer(row).null().text(row == 7 ? long_text : "");
    made.finish_row(start_of_time);
  }
  const batch rows = made.take();
  row_sampler sampler;
  std::vector<row_sample> shown;
  for (const record& each : rows.records) {
    sampler.add(each, {});
    if (&each == &rows.records[1] || &each == &rows.records[7]) sampler.show(shown);
  }
  BOOST_TEST_REQUIRE(shown.size() == 5);
  using cells = std::vector<std::optional<std::string>>;
  BOOST_TEST((shown.front().cells == cells{"3", std::nullopt, ""}));
  BOOST_TEST((shown.back().cells == cells{"7", std::nullopt, long_text.substr(0, 600) + "..."}));
}

BOOST_AUTO_TEST_CASE(a_hot_key_is_found_in_a_few_hundred_rows_and_forgotten_when_it_cools) {
  hot_key_sampler sampler;
  instance_status seen;
  const auto feed = [&](int count, bool hot) {
    batch_builder made;
    for (int row = 0; row < count; ++row) {
      made.row().text(hot && row % 4 != 0 ? "bot" : std::to_string(row));
      made.finish_row(start_of_time);
    }
    batch rows = made.take();
    for (record& each : rows.records) each.hash = hash_key(each.row(), key_columns{0});
    sampler.observe(rows, {0}, seen);
    return rows;
  };
  feed(200, true);
  BOOST_TEST(seen.hot_key == "bot");
  BOOST_TEST(seen.hot_key_share == 0.75);
  hot_key_sampler::inspect(feed(20'000, false), {0}, seen);
  BOOST_TEST(seen.hot_key.empty());

  // By now the samples are too far apart for so few rows.
  const batch slow = feed(200, true);
  BOOST_TEST(seen.hot_key.empty());
  hot_key_sampler::inspect(slow, {0}, seen);
  BOOST_TEST(seen.hot_key == "bot");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
