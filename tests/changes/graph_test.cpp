#include <weir/tests/api/fixtures.hpp>

#include <atomic>
#include <random>

namespace weir::api_test {
BOOST_FIXTURE_TEST_SUITE(changelogs_in_graphs, job_folder)

struct order {
  int id = 0;
  int shop = 0;
  bool gone = false;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(order, (), (id, shop, gone, at))

struct placed {
  int id = 0;
  int shop = 0;
};
BOOST_DESCRIBE_STRUCT(placed, (), (id, shop))

using shops_by_id = std::map<int, int>;

/// Orders that keep moving between shops, and their join with a table of those shops.
struct moving_orders {
  moving_orders() {
    std::vector<order> all;
    all.reserve(8);
    for (int shop = 0; shop < 8; ++shop) all.push_back({shop, shop, false, {}});
    view.emplace(
        orders.key_by(&order::shop)
            .table_join(
                "view",
                job.table("shops", closed_input(all), changelog(&order::id)).key_by(&order::id),
                [](const order& one, const order& shop) {
                  return placed{one.id, shop.id};
                }));
  }

  /// Runs the job with a checkpoint after each few changes, and returns what must remain.
  shops_by_id run(run_options options) {
    options.parallelism = 3;
    running_job running{job, options};
    std::mt19937 random{1};
    shops_by_id left;
    for (int turn = 1; turn <= 600; ++turn) {
      const order next{static_cast<int>(random() % 30), static_cast<int>(random() % 8),
                       random() % 5 == 0, timestamp{turn * 1s}};
      left[next.id] = next.shop;
      if (next.gone) left.erase(next.id);
      feed.partition().push(next.gone ? order{next.id, 0, true, next.at} : next);
      while (turn % 100 == 0 &&
             feed.partition().durable_position() < static_cast<std::uint64_t>(turn))
        running.checkpoint();
    }
    feed.partition().close();
    running.wait();
    return left;
  }

  graph job{"orders"};
  input<order> feed;
  stream<order> orders = job.source("orders", feed, event_time(&order::at, 1h),
                                    changelog(&order::id).deleted_if(&order::gone));
  std::optional<stream<view_change<placed>>> view;
};

/// Keeps the rows by id, as a cache would.
auto cache_in(shops_by_id& cache) {
  return on_commit{[&cache](const view_change<placed>& change, std::uint64_t /*id*/) {
    cache[change.value.id] = change.value.shop;
    if (change.retracts) cache.erase(change.value.id);
  }};
}

BOOST_AUTO_TEST_CASE(every_reader_sees_the_old_row_leave_before_the_new_one_comes) {
  moving_orders story;
  const auto& view = story.view.value();
  std::array<shops_by_id, 5> caches;
  view.sink("plain", cache_in(caches[0]));
  view.as_table("by_id", &placed::id).sink("upserts", cache_in(caches[1]));
  story.orders.map([](const order& each) {
                return placed{each.id, each.shop};
              })
      .changes()
      .sink("mapped", cache_in(caches[2]));
  view.as_events()
      .key_by([](const view_change<placed>& each) { return each.value.id; })
      .process<view_change<placed>>(
          "ordered",
          [](const view_change<placed>& each, process_context<int, view_change<placed>>& out) {
            out.emit(each);
          },
          {.ordered = true})
      .sink("processed", cache_in(caches[3]));
  view.map([](const view_change<placed>& each) {
        return placed{each.value.id, each.retracts ? -1 : each.value.shop};
      })
      .sink("own_marks", on_commit{[&](const placed& each, std::uint64_t /*id*/) {
              caches[4][each.id] = each.shop;
              if (each.shop < 0) caches[4].erase(each.id);
            }});
  const shops_by_id expected = story.run(options);
  for (const shops_by_id& cache : caches)
    BOOST_TEST((cache == expected), "cache " << &cache - caches.data());
}

BOOST_AUTO_TEST_CASE(a_view_reaches_on_result_at_once_and_a_commit_as_its_net_change) {
  using shop_count = view_change<grouped<int, int>>;
  moving_orders story;
  const auto counts = story.view.value()
                          .key_by([](const view_change<placed>& each) { return each.value.shop; })
                          .aggregate("counts", aggregates<int>{"count"});
  std::array<std::atomic<int>, 2> seen{};
  counts.sink("now", on_result{[&](const shop_count& each) {
                seen.at(static_cast<std::size_t>(each.value.key)) +=
                    each.retracts ? -each.value.value : each.value.value;
              }});
  std::vector<int> commits;
  counts.sink("later", on_commit{[&](const shop_count& each, std::uint64_t /*id*/) {
                commits.push_back(each.retracts ? -each.value.value : each.value.value);
              }});
  std::atomic<int> last_shop = -1;
  story.view.value()
      .as_table("by_id", &placed::id)
      .sink("upserts", on_result{[&](const view_change<placed>& each) {
              if (each.value.id == 0 && !each.retracts) last_shop = each.value.shop;
            }});

  running_job running{story.job, options};
  for (int id = 0; id < 5; ++id) {
    story.feed.partition().push({id, 0, false, timestamp{1s}});
    wait_until([&] { return seen[0] == id + 1; }, "a count before any checkpoint");
  }
  story.feed.partition().push({0, 1, false, timestamp{2s}});
  wait_until([&] { return seen[0] == 4 && seen[1] == 1 && last_shop == 1; }, "the move");
  story.feed.partition().close();
  running.wait();
  std::ranges::sort(commits);
  BOOST_TEST((commits == std::vector{1, 4}));
}

BOOST_AUTO_TEST_CASE(the_rows_of_a_hot_group_are_combined_before_they_meet) {
  constexpr int events = 20'000;
  graph job{"hot"};
  const auto all = job.source("events", closed_input(events), event_time(&event::at, 0s));
  int users = 0;
  all.aggregate("users", aggregates<int>{"count_distinct(user)"})
      .sink("out", on_commit{[&](const view_change<int>& each, std::uint64_t /*id*/) {
              users += each.retracts ? -each.value : each.value;
            }});
  int best = 0;
  all.top("best", 2, &event::id)
      .sink("top", on_commit{[&](const view_change<top_entry<event>>& each, std::uint64_t /*id*/) {
              best += each.retracts ? -each.value.value.id : each.value.value.id;
            }});
  running_job running{job, options};
  running.wait();
  BOOST_TEST(users == 5);
  BOOST_TEST(best == 2 * events - 3);
  std::uint64_t rows = 0;
  for (const stage_status& stage : running.status().stages) {
    if (stage.type != "aggregate" && stage.type != "top_n") continue;
    for (const instance_status& each : stage.instances) rows += each.rows_in;
  }
  BOOST_TEST(rows > 0U);
  BOOST_TEST(rows < events / 20U);
}

BOOST_AUTO_TEST_CASE(a_changelog_stays_one_through_filter_flat_map_and_union) {
  moving_orders story;
  const auto low = story.orders.filter([](const order& each) { return each.shop < 4; })
                       .flat_map([](const order& each) {
                         return std::vector{each.shop, each.shop};
                       });
  const auto ids =
      story.view.value().map([](const view_change<placed>& each) { return each.value.id; });
  int total = 0;
  low.union_with(ids).changes().sink(
      "sum", on_commit{[&](const view_change<int>& each, std::uint64_t /*id*/) {
        total += each.retracts ? -each.value : each.value;
      }});
  int expected = 0;
  for (const auto& [id, shop] : story.run(options)) expected += id + (shop < 4 ? 2 * shop : 0);
  BOOST_TEST(total == expected);
}

BOOST_AUTO_TEST_CASE(a_mapped_deletion_ends_its_row_in_a_temporal_join) {
  graph job{"mapped"};
  const std::vector<order> changes{{1, 7, false, timestamp{1s}}, {1, 0, true, timestamp{3s}}};
  const auto shops = job.source("orders", closed_input(changes), event_time(&order::at, 0s),
                                changelog(&order::id).deleted_if(&order::gone))
                         .map([](const order& each) {
                           return placed{each.id, each.shop};
                         });
  committed<int> found;
  job.source("events", closed_input(5), event_time(&event::at, 0s))
      .key_by([](const event&) { return 7; })
      .temporal_join("j", shops.key_by(&placed::shop),
                     [](const event& each, const placed&) { return each.id; })
      .sink("out", found.sink());
  running_job{job, options}.wait();
  BOOST_TEST((found.sorted() == std::vector{1, 2}));
}

BOOST_AUTO_TEST_CASE(what_would_lose_the_mark_of_a_change_is_refused) {
  const auto shop_of = [](const view_change<placed>& each) { return each.value.shop; };
  moving_orders summed;
  (void)summed.view.value().map(shop_of).key_by([](int shop) { return shop; }).dedup("once", 1s);
  BOOST_TEST(mentions(failure_of([&] { summed.job.check(); }), "as_events()"));

  moving_orders written;
  committed<int> shops;
  written.view.value().map(shop_of).sink("out", shops.sink());
  running_job running{written.job, options};
  const std::string failure = failure_of([&] {
    for (int turn = 1; turn <= 1000; ++turn) {
      written.feed.partition().push({1, turn % 8, false, timestamp{turn * 1s}});
      running.checkpoint();
    }
    written.feed.partition().close();
    running.wait();
  });
  BOOST_TEST(mentions(failure, "call changes()"), failure);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::api_test
