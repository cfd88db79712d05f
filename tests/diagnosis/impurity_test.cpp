// Code whose result is not a function of its input.

#include <weir/tests/diagnosis/shop.hpp>

#include <weir/runtime/diagnosis/pretended_date.hpp>

#include <ctime>
#include <random>
#include <thread>

namespace shop {
BOOST_AUTO_TEST_SUITE(impurity)

using std::chrono::system_clock;

weir::graph labelled_by(const std::function<std::int64_t(const order&)>& label) {
  return around([&](const weir::stream<order>& orders) {
    return orders.map("label", [label](const order& o) { return std::pair{o.id, label(o)}; });
  });
}

std::int64_t day_number(weir::timestamp time) {
  return std::chrono::floor<std::chrono::days>(time).time_since_epoch().count();
}

BOOST_AUTO_TEST_CASE(a_static_counter) {
  const testing::verdict verdict = campaign_of(labelled_by([](const order&) {
    static std::int64_t count = 0;
    return ++count;
  }));
  expect_blame(verdict, cause::impure_code, "label",
               {"run again without faults", "from one time to the next", "a static",
                "1 of the 24 input rows"});
  BOOST_TEST(verdict.report.find("Replay") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_static_that_only_the_first_run_finds_empty) {
  const auto is_new = [](const order& o) {
    static std::set<std::string> users;
    return users.insert(o.user).second;
  };
  expect_blame(campaign_of(labelled_by(is_new)), cause::impure_code, "label",
               {"the first run has filled a static", "first run: 0,1 1,1 2,1"});
}

BOOST_AUTO_TEST_CASE(a_random_number) {
  expect_blame(campaign_of(labelled_by([](const order&) { return std::random_device{}(); })),
               cause::impure_code, "label", {"a random number"});
  expect_pass(campaign_of(labelled_by(
      [](const order& o) { return std::minstd_rand{static_cast<std::uint32_t>(o.id)}(); })));
}

BOOST_AUTO_TEST_CASE(the_real_clock) {
  expect_blame(
      campaign_of(labelled_by([](const order&) { return weir::to_nanos(system_clock::now()); })),
      cause::impure_code, "label", {"so it reads the wall clock", "take times from the rows"});
}

BOOST_AUTO_TEST_CASE(the_real_date) {
  // The date is set, so that midnight cannot fall between the two runs that are compared first.
  const weir::diagnostics::pretended_date noon{weir::timestamp{500'004h}};
  expect_blame(
      campaign_of(labelled_by([](const order&) { return day_number(system_clock::now()); })),
      cause::impure_code, "label",
      {"run on 2009-03-01 without faults", "on 2009-03-01: 0,14304 on 2041-11-20: 0,26256"});
  expect_pass(campaign_of(labelled_by([](const order& o) { return day_number(o.at); })));
}

BOOST_AUTO_TEST_CASE(the_date_of_the_jobs_own_clock) {
  const auto today = [](const order& o, user_context<std::string>& context) {
    context.emit(o.user + " " + std::to_string(day_number(context.now())));
  };
  const weir::graph job = around([&](const weir::stream<order>& orders) {
    return orders.key_by(&order::user).process<std::string>("dated", today);
  });
  expect_blame(campaign_of(job), cause::impure_code, "dated", {"on another date", "user = ann"});
  expect_pass(campaign_of(job, {.unrepeatable = {"out"}}));
}

BOOST_AUTO_TEST_CASE(a_seed_that_does_not_fail_again) {
  // As a rare random event would, it strikes once, after the calm runs.
  const testing::verdict verdict = campaign_of(labelled_by([](const order&) {
    static int calls = 0;
    return ++calls == 200;
  }));
  expect_blame(verdict, cause::impure_code, "", {"but not alike when it was run again"});
  BOOST_TEST(verdict.report.find("It takes") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_pretended_date_is_for_one_thread_and_one_scope) {
  const std::time_t real = std::time(nullptr);
  {
    const weir::diagnostics::pretended_date pretended{weir::timestamp{1000s}};
    BOOST_TEST(system_clock::to_time_t(system_clock::now()) == 1000);
    std::time_t elsewhere = 0;
    std::thread{[&] { elsewhere = system_clock::to_time_t(system_clock::now()); }}.join();
    BOOST_TEST(elsewhere >= real);
  }
  BOOST_TEST(system_clock::to_time_t(system_clock::now()) >= real);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace shop
