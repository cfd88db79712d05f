// A changing table is grouped, and its groups are ranked. The views must equal a naive model's.

#include <weir/testing.hpp>

#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/state/files/file_system.hpp>
#include <weir/tests/support/mentions.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <fstream>
#include <random>
#include <set>

namespace weir {
namespace {

using namespace std::chrono_literals;

struct order {
  int id = 0;
  std::string shop;
  int cents = 0;
  bool gone = false;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(order, (), (id, shop, cents, gone, at))

struct totals {
  std::int64_t orders = 0;
  std::int64_t cents = 0;
  timestamp newest;
};
BOOST_DESCRIBE_STRUCT(totals, (), (orders, cents, newest))

using rows = std::multiset<std::string>;

std::vector<order> random_changes(unsigned seed, int count) {
  std::mt19937 random{seed};
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  std::vector<order> changes;
  changes.reserve(count);
  for (int second = 1; second <= count; ++second) {
    changes.push_back({below(9), fmt::format("s{}", below(4)), below(6) * 7, below(5) == 0,
                       timestamp{second * 1s}});
  }
  return changes;
}

std::int64_t seconds_of(timestamp time) { return time.time_since_epoch() / 1s; }

class model {
public:
  void apply(const order& change) {
    live_.erase(change.id);
    if (!change.gone) live_[change.id] = change;
  }

  /// The two shops with the highest sums, as `rank,shop,orders,cents,newest`.
  [[nodiscard]] rows best_shops() const {
    std::map<std::string, totals> shops;
    for (const auto& [id, each] : live_) {
      totals& sum = shops[each.shop];
      sum = {sum.orders + 1, sum.cents + each.cents, std::max(sum.newest, each.at)};
    }
    std::vector<std::pair<std::string, totals>> sorted{shops.begin(), shops.end()};
    std::ranges::stable_sort(sorted, {}, [](const auto& each) { return -each.second.cents; });
    rows best;
    for (std::size_t place = 0; place < std::min<std::size_t>(2, sorted.size()); ++place) {
      const auto& [shop, sum] = sorted[place];
      best.insert(fmt::format("{},{},{},{},{}", place + 1, shop, sum.orders, sum.cents,
                              seconds_of(sum.newest)));
    }
    return best;
  }

  /// Each shop's dearest order, as `shop,id`.
  [[nodiscard]] rows dearest() const {
    std::map<std::string, order> shops;
    for (const auto& [id, each] : live_) {
      order& best = shops.try_emplace(each.shop, each).first->second;
      if (each.cents > best.cents) best = each;
    }
    rows all;
    for (const auto& [shop, each] : shops) all.insert(fmt::format("{},{}", shop, each.id));
    return all;
  }

  [[nodiscard]] std::size_t size() const { return live_.size(); }

private:
  std::map<int, order> live_;
};

void apply_change(rows& view, bool retracts, const std::string& row) {
  if (!retracts) {
    view.insert(row);
    return;
  }
  const auto found = view.find(row);
  BOOST_TEST_REQUIRE((found != view.end()), row << " leaves without having come");
  view.erase(found);
}

} // namespace

BOOST_AUTO_TEST_SUITE(groups)

BOOST_AUTO_TEST_CASE(a_graph_equals_the_model_after_every_change) {
  using shop_totals = grouped<std::string, totals>;
  const testing::records<order> input;
  graph job{"job"};
  const auto orders = job.source("orders", input, event_time{&order::at, 0s},
                                 changelog{&order::id}.deleted_if(&order::gone));
  orders.key_by(&order::shop)
      .aggregate("shops", aggregates<totals>{"count", "sum(cents)", "max(at)"})
      .top("best", 2, [](const shop_totals& each) { return each.value.cents; })
      .sink("best", testing::recorded{});
  orders.key_by([](const order& each) { return each.shop; })
      .top("dearest", 1, &order::cents)
      .sink("dearest", testing::recorded{});
  orders.aggregate("all", count_rows()).sink("all", testing::recorded{});

  testing::harness run{job};
  model truth;
  rows best;
  rows dearest;
  rows all;
  for (const order& change : random_changes(1, 40)) {
    run.push(input, change);
    truth.apply(change);
    const testing::output out = run.take();
    for (const auto& each : out.records<view_change<top_entry<shop_totals>>>("best")) {
      const auto& [shop, sum] = each.value.value;
      apply_change(best, each.retracts,
                   fmt::format("{},{},{},{},{}", each.value.rank, shop, sum.orders, sum.cents,
                               seconds_of(sum.newest)));
    }
    for (const auto& each : out.records<view_change<top_entry<order>>>("dearest")) {
      const order& first = each.value.value;
      apply_change(dearest, each.retracts, fmt::format("{},{}", first.shop, first.id));
    }
    for (const auto& each : out.records<view_change<std::int64_t>>("all"))
      apply_change(all, each.retracts, std::to_string(each.value));
    BOOST_TEST(best == truth.best_shops(), boost::test_tools::per_element());
    BOOST_TEST(dearest == truth.dearest(), boost::test_tools::per_element());
    BOOST_TEST(all == rows{std::to_string(truth.size())}, boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(a_job_file_equals_the_model) {
  const scratch_folder folder;
  model truth;
  std::string csv = "id,shop,cents,gone,at\n";
  for (const order& each : random_changes(2, 300)) {
    csv += fmt::format("{},{},{},{},{}\n", each.id, each.shop, each.cents, each.gone,
                       seconds_of(each.at));
    truth.apply(each);
  }
  folder.write("orders.csv", csv);
  const std::string toml = R"toml(
    parallelism = 3
    source.orders = { path = "orders.csv", time = "at", time_unit = "s", key = "id", deleted = "gone" }
    op.shops = { type = "aggregate", from = "orders", by = "shop", aggregates = { n = "count", total = "sum(cents)", newest = "max(at)" } }
    op.best = { type = "top", from = "shops", highest = "total", limit = 2, rank = "place" }
    sink.best = { from = "best", path = "best.csv", columns = ["_op", "place", "shop", "n", "total", "newest"] }
  )toml";
  const job_definition job = load_job({toml, folder / "job.toml"}, real_file_system());
  execution{job.graph, job.options}.wait();

  std::ifstream written{folder / "best.csv"};
  rows best;
  std::string line;
  std::getline(written, line);
  while (std::getline(written, line)) apply_change(best, line[0] == '-', line.substr(2));
  BOOST_TEST(best.size() == 2U);
  BOOST_TEST(best == truth.best_shops(), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_sum_of_all_records_needs_room_for_there_being_none) {
  graph job{"job"};
  job.source("orders", testing::records<order>{}, event_time{&order::at, 0s})
      .aggregate("all", aggregates<std::int64_t>{"sum(cents)"})
      .sink("all", testing::recorded{});
  BOOST_CHECK_EXCEPTION(job.check(), error, [](const error& failure) {
    return static_cast<bool>(test::mentions(failure.what(), "std::optional"));
  });
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
