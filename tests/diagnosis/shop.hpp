#pragma once

// The input of the jobs with planted bugs, and what their reports are held to. To read the reports,
// run with --log_level=message.

#include <weir/testing.hpp>

#include <boost/test/unit_test.hpp>

namespace shop {

using namespace std::chrono_literals;
namespace testing = weir::testing;
using testing::cause;

struct order {
  std::int64_t id = 0;
  std::string user;
  std::int64_t cents = 0;
  weir::timestamp at;
};
BOOST_DESCRIBE_STRUCT(order, (), (id, user, cents, at))

template <class Out>
using user_context = weir::process_context<std::string, Out>;

inline order order_at(std::int64_t id) {
  const std::array<const char*, 3> users{"ann", "bob", "cy"};
  return {id, users.at(static_cast<std::size_t>(id % 3)), 100 + id, weir::timestamp{id * 1s}};
}

inline weir::stream<order> orders_of(weir::graph& job, std::size_t partitions = 1, int count = 24,
                                     const std::string& name = "orders") {
  std::vector<order> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int id = 0; id < count; ++id) all.push_back(order_at(id));
  return job.source(name, testing::records<order>{all, partitions},
                    weir::event_time(&order::at, 0s));
}

/// A job in which `step` has an innocent neighbour on either side.
template <class Step>
weir::graph around(Step step, std::size_t partitions = 1, int count = 24) {
  weir::graph job{"shop"};
  step(orders_of(job, partitions, count).filter("paid", [](const order& o) { return o.cents > 0; }))
      .map("pass_on", [](const auto& each) { return each; })
      .sink("out", testing::recorded{});
  return job;
}

/// The text with each run of spaces and line breaks as one space.
inline std::string squeezed(const std::string& text) {
  std::string words;
  for (const char each : text) {
    const bool is_space = each == ' ' || each == '\n';
    if (!is_space || !words.ends_with(' ')) words += is_space ? ' ' : each;
  }
  return words;
}

inline void expect_phrases(const std::string& report, const std::vector<std::string>& phrases) {
  BOOST_TEST_MESSAGE("\n== " << boost::unit_test::framework::current_test_case().p_name.get()
                             << "\n"
                             << report);
  for (const std::string& each : phrases)
    BOOST_TEST(squeezed(report).find(each) != std::string::npos, "no '" << each << "' in\n"
                                                                        << report);
}

inline void expect_blame(const testing::verdict& verdict, cause kind, const std::string& culprit,
                         std::vector<std::string> phrases) {
  BOOST_TEST(!verdict.passed);
  BOOST_TEST(to_string(verdict.cause) == to_string(kind));
  BOOST_TEST(verdict.culprit == culprit);
  BOOST_TEST(std::ranges::count(verdict.report, '\n') < 40);
  phrases.push_back("Cause: " + std::string{to_string(kind)});
  if (kind != cause::unknown) phrases.emplace_back("Remedy: ");
  expect_phrases(verdict.report, phrases);
}

inline void expect_pass(const testing::verdict& verdict) {
  BOOST_TEST(verdict.passed, verdict.report);
  BOOST_TEST((verdict.cause == cause::none));
  BOOST_TEST(verdict.report.find("Cause") == std::string::npos);
}

template <class Job>
testing::verdict campaign_of(const Job& job, const testing::simulator_options& options = {}) {
  return testing::simulator{job, options}.campaign(60);
}

} // namespace shop
