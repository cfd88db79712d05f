#include <weir/weir.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/runtime/lowering/explain.hpp>
#include <weir/state/files/file_system.hpp>
#include <weir/tests/support/mentions.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {
namespace {

using namespace std::chrono_literals;

const std::string golden = WEIR_GOLDEN_PLANS;

struct click {
  std::string user;
  std::string ad;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(click, (), (user, ad, at))

struct sale {
  std::string user;
  double amount = 0;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(sale, (), (user, amount, at))

job_definition job_of(const std::string& toml) {
  return load_job({toml, golden + "/job.toml"}, real_file_system());
}

std::string refusal_of(const std::string& toml) {
  try {
    job_of(toml + "\nsink.out = { from = 'x', path = 'out.csv' }");
  } catch (const error& failure) {
    return failure.what();
  }
  return "accepted";
}

/// What each node does and to what, without what only C++ has: the types and names of its records,
/// and the functions that make them.
std::vector<std::string> outline_of_plan(const logical::job& job) {
  std::vector<std::string> lines;
  for (const logical::relation& root : job.roots) {
    if (root.as<logical::transform>() != nullptr || root.port != 0) continue;
    std::string line = name_of(root) + ": " + describe(root.from->op, root.from->inputs) + " <-";
    for (const logical::relation& input : root.from->inputs) {
      const std::string name = name_of(input);
      line.append(" ").append(name.substr(0, name.find('/')));
    }
    lines.push_back(line + (root->appends() ? "" : " (changelog)"));
  }
  std::ranges::sort(lines);
  return lines;
}

} // namespace

BOOST_AUTO_TEST_SUITE(front_ends)

BOOST_AUTO_TEST_CASE(a_job_file_and_the_same_graph_give_one_plan) {
  const job_definition file = job_of(R"toml(
    source.clicks = { path = "clicks.csv", time = "at", max_delay = "5s" }
    source.sales = { path = "sales.csv", time = "at", max_delay = "1m" }
    source.latest = { path = "clicks.csv", time = "at", max_delay = "5s", key = "user" }
    op.once = { type = "dedup", from = "clicks", on = ["user", "ad"], within = "10s" }
    op.touches = { type = "interval_join", left = "sales", right = "once", on = "user", lower = "-30m", upper = "0s", how = "left" }
    op.seen = { type = "temporal_join", left = "touches", right = "latest", on = "user", max_age = "1d" }
    op.spent = { type = "window", from = "seen", by = "user", size = "1h", aggregates = { total = "sum(amount)" } }
    sink.out = { from = "spent", path = "out.csv" }
    sink.late = { from = "sales.late", path = "late.csv" })toml");

  graph job{"job"};
  const files click_file{golden + "/clicks.csv"};
  const auto clicks = job.source("clicks", click_file, event_time{&click::at, 5s});
  const auto sales = job.source("sales", files{golden + "/sales.csv"}, event_time{&sale::at, 1min});
  const auto latest =
      job.source("latest", click_file, event_time{&click::at, 5s}, changelog{&click::user});
  const auto once = clicks.key_by(&click::user, &click::ad).dedup("once", 10s);
  const auto the_sale = [](const sale& left, const auto& /*right*/) { return left; };
  sales.key_by(&sale::user)
      .interval_join<join_kind::left>("touches", once.key_by(&click::user), {-30min, 0s}, the_sale)
      .key_by(&sale::user)
      .temporal_join("seen", latest.key_by(&click::user), {.max_age = 24h}, the_sale)
      .key_by(&sale::user)
      .window("spent", tumbling(1h), aggregates<double>{"sum(amount)"})
      .sink("out", files{"out.csv"});
  sales.late().sink("late", files{"late.csv"});

  const auto written = outline_of_plan(file.steps);
  BOOST_TEST(written.size() == 9U);
  BOOST_TEST(written == outline_of_plan(logical_plan_of(job)), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(both_are_held_to_one_rule_in_the_same_words) {
  const std::string rule = "'ads' has rows without an event time";
  BOOST_TEST(test::mentions(refusal_of(R"(source.ads = { path = "ads.csv" }
    op.x = { type = "window", from = "ads", gap = "1s", aggregates = { n = "count" } })"),
                            "job.toml:2: op.x: " + rule));

  graph job{"job"};
  job.table<click>("ads", files{golden + "/clicks.csv"})
      .key_by(&click::ad)
      .window("x", sessions(1s), count_rows())
      .sink("out", files{"out.csv"});
  BOOST_CHECK_EXCEPTION(job.check(), error, [&](const error& failure) {
    return std::string{failure.what()}.starts_with("'x': " + rule);
  });
}

BOOST_AUTO_TEST_CASE(a_union_with_a_static_table_cannot_feed_a_window) {
  BOOST_TEST(test::mentions(refusal_of(R"(source.ads = { path = "ads.csv" }
    source.clicks = { path = "clicks.csv", time = "at" }
    op.both = { type = "union", from = ["clicks", "ads"] }
    op.x = { type = "window", from = "both", size = "1s", aggregates = { n = "count" } })"),
                            "'both' has rows without an event time"));
}

BOOST_AUTO_TEST_CASE(keys_join_only_if_their_equal_values_would_meet) {
  const auto joining = [](const std::string& left, const std::string& right) {
    const auto source = [](const std::string& name, const std::string& type) {
      return "source." + name + " = { path = 'sales.csv', time = 'at'" +
             (type.empty() ? "" : ", types = { id = '" + type + "' }") + " }\n";
    };
    return refusal_of(source("a", left) + source("b", right) +
                      "op.x = { type = 'temporal_join', left = 'a', right = 'b', on = 'id' }");
  };
  BOOST_TEST(joining("int", "bigint") == "accepted");
  BOOST_TEST(joining("varchar(9)", "") == "accepted");
  BOOST_TEST(joining("numeric(9,2)", "numeric") == "accepted");
  BOOST_TEST(test::mentions(joining("bigint", "numeric"), "is bigint, but 'id' of 'b' is numeric"));
  BOOST_TEST(test::mentions(joining("bigint", ""), "'id' of 'b' has no declared type"));
  BOOST_TEST(test::mentions(joining("", "boolean"), "'id' of 'a' has no declared type"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
