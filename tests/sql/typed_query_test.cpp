#include <weir/sql.hpp>
#include <weir/tests/api/fixtures.hpp>

namespace weir::api_test {
namespace {

struct busy_user {
  std::string name;
  timestamp minute;
  int events = 0;
  std::optional<double> score;

  auto operator<=>(const busy_user&) const = default;
};
BOOST_DESCRIBE_STRUCT(busy_user, (), (name, minute, events, score))

} // namespace

BOOST_FIXTURE_TEST_SUITE(typed_queries, job_folder)

BOOST_AUTO_TEST_CASE(a_window_over_a_typed_stream_calls_lambdas_and_only_appends) {
  graph job{"typed"};
  committed<busy_user> results;
  sql_query{R"(SELECT shout("user") AS name, date_trunc('minute', at) AS minute, count(*) AS events,
                      sum(weight(nullif(id, 0), at)) FILTER (WHERE id < 60) AS score
               FROM events WHERE "user" = 'user0' GROUP BY 1, 2)"}
      .table("events", job.source("events", closed_input(70), event_time(&event::at)))
      .function("shout", [](const std::string& text) { return text + "!"; })
      .function("weight",
                [](std::optional<int> id, timestamp at) {
                  return id ? static_cast<double>(at.time_since_epoch() / 1s) : 0.5;
                })
      .as<busy_user>("busy")
      .sink("out", results.sink());
  running_job{job, options}.wait();
  const std::vector<busy_user> expected{{"user0!", timestamp{0s}, 12, 330.5},
                                        {"user0!", timestamp{60s}, 2, std::nullopt}};
  BOOST_TEST((results.sorted() == expected));
}

BOOST_AUTO_TEST_CASE(a_changing_result_is_a_changelog_that_another_query_can_read) {
  graph job{"typed"};
  const auto last_ids =
      sql_query{R"(SELECT max(id) FROM events GROUP BY "user")"}
          .table("events", job.source("events", closed_input(20), event_time(&event::at)))
          .as<int>("last_ids");
  sql_query{"SELECT sum(value) FROM ids"}
      .table("ids", last_ids)
      .as<std::optional<int>>("total")
      .changes()
      .sink("out", files{folder / "out.csv"});
  running_job{job, options}.wait();
  BOOST_TEST(folder.read("out.csv") == "_op,value\n+,85\n");
}

BOOST_AUTO_TEST_CASE(a_null_never_becomes_a_default) {
  graph job{"typed"};
  committed<int> results;
  sql_query{"SELECT nullif(id, 3) FROM events"}
      .table("events", job.source("events", closed_input(5), event_time(&event::at)))
      .as<int>("ids")
      .sink("out", results.sink());
  BOOST_TEST(mentions(failure_of([&] { running_job{job, options}.wait(); }), "std::optional"));
}

BOOST_AUTO_TEST_CASE(a_member_without_a_column_is_refused) {
  graph job{"typed"};
  committed<busy_user> results;
  sql_query{R"(SELECT "user" AS nam FROM events)"}
      .table("events", job.source("events", closed_input(5), event_time(&event::at)))
      .as<busy_user>("busy")
      .sink("out", results.sink());
  BOOST_TEST(
      mentions(failure_of([&] { job.check(); }), "busy:1:8: the query has no column 'name'"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::api_test
