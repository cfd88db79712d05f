#include <weir/tests/support/scratch_folder.hpp>
#include <weir/tests/windows/story.hpp>
#include <weir/weir.hpp>

#include <atomic>
#include <fstream>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(typed)

struct sale {
  std::string shop;
  bool online = false;
  double price = 0;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(sale, (), (shop, online, price, at))

struct takings {
  int shops = 0;
  double total = 0;
};
BOOST_DESCRIBE_STRUCT(takings, (), (shops, total))

/// How far prices lie apart. It counts its calls, in all copies.
struct price_range {
  using accumulator = std::optional<std::pair<double, double>>;

  void add(accumulator& range, const sale& each) const {
    ++*adds;
    range = widened(range, std::pair{each.price, each.price});
  }

  void merge(accumulator& range, const accumulator& other) const {
    ++*merges;
    if (other) range = widened(range, *other);
  }

  static double result(const accumulator& range) {
    return range ? range->second - range->first : 0;
  }

  static accumulator widened(const accumulator& range, std::pair<double, double> other) {
    if (!range) return other;
    return std::pair{std::min(range->first, other.first), std::max(range->second, other.second)};
  }

  std::shared_ptr<std::atomic<int>> adds = std::make_shared<std::atomic<int>>();
  std::shared_ptr<std::atomic<int>> merges = std::make_shared<std::atomic<int>>();
};

struct shop_job {
  stream<sale> sales(const std::vector<sale>& all) {
    const input<sale> feed;
    for (const sale& each : all) feed.partition().push(each);
    feed.partition().close();
    return job.source("sales", feed, event_time(&sale::at));
  }

  /// Runs the job, and returns the sorted lines of a file with the results.
  template <class T>
  lines written(const stream<T>& results, const std::string& name = "out.csv") {
    results.sink("out", files((folder / name).string()));
    running_job{job,
                {.state_dir = folder / "state",
                 .parallelism = 2,
                 .log = [](log_level /*level*/, const std::string& /*text*/) {}}}
        .wait();
    std::ifstream file{folder / name};
    lines found;
    for (std::string line; std::getline(file, line);) {
      // The date and hour only make the lines long.
      const std::string hour = "1970-01-01T00:";
      while (line.find(hour) != std::string::npos) line.erase(line.find(hour), hour.size());
      found.push_back(line);
    }
    std::ranges::sort(found);
    return found;
  }

  scratch_folder folder;
  graph job{"shops"};
};

BOOST_FIXTURE_TEST_CASE(built_in_aggregates_fill_a_struct_exactly, shop_job) {
  const auto results = sales({{"a", true, 0.1, timestamp{1s}}, {"b", true, 0.2, timestamp{2s}}})
                           .key_by(&sale::online)
                           .window("takings", sessions(5s),
                                   aggregates<takings>{"count_distinct(shop)", "sum(price)"});
  BOOST_TEST(written(results, "out.jsonl") ==
                 lines{R"({"key":true,"window_start":"00:01Z","window_end":"00:07Z",)"
                       R"("value.shops":2,"value.total":0.3})"},
             boost::test_tools::per_element());
}

BOOST_FIXTURE_TEST_CASE(the_greatest_of_times_is_a_time, shop_job) {
  const auto last = sales({{"a", true, 1, timestamp{3s}}, {"a", true, 2, timestamp{2s}}})
                        .key_by(&sale::shop)
                        .window("last", tumbling(1min), aggregates<timestamp>{"max(at)"});
  BOOST_TEST(std::ranges::count(written(last), "a,00:00Z,01:00Z,00:03Z") == 1);
}

BOOST_FIXTURE_TEST_CASE(work_does_not_grow_with_the_overlap_of_windows, shop_job) {
  constexpr int count = 300;
  std::vector<sale> all;
  all.reserve(count);
  for (int index = 0; index < count; ++index)
    all.push_back({"a", false, 1.0 * index, timestamp{index * 1s}});
  const price_range range;
  const lines found =
      written(sales(all).key_by(&sale::shop).window("range", sliding(100s, 1s), range));
  BOOST_TEST(found.size() == 1U + count + 99);
  BOOST_TEST(std::ranges::count(found, "a,00:30Z,02:10Z,99") == 1);
  BOOST_TEST(*range.adds == count);
  BOOST_TEST(*range.merges <= 2 * count + std::ssize(found));
}

BOOST_FIXTURE_TEST_CASE(ties_in_a_top_list_go_to_the_lesser_key, shop_job) {
  std::vector<sale> all{{"z", false, 1, timestamp{61s}}};
  for (const char* shop : {"b", "z", "c", "z", "ab"})
    all.push_back({shop, false, 1, timestamp{1s}});
  const auto counts = sales(all).key_by(&sale::shop).window("counts", tumbling(1min), count_rows());
  const lines expected{"1,z,00:00Z,01:00Z,2", "1,z,01:00Z,02:00Z,1", "2,ab,00:00Z,01:00Z,1",
                       "3,b,00:00Z,01:00Z,1", "rank,key,window_start,window_end,value"};
  BOOST_TEST(written(counts.top("best", 3)) == expected, boost::test_tools::per_element());
}

BOOST_FIXTURE_TEST_CASE(top_rows_keeps_the_best_of_each_key, shop_job) {
  const auto dearest =
      sales({{"a", false, 2, timestamp{1s}},
             {"b", false, 9, timestamp{2s}},
             {"c", false, 5, timestamp{3s}}})
          .key_by([](const sale& each) { return each.online; })
          .window("dearest", count_windows{3}, top_rows<sale>(2, &sale::price))
          .map([](const auto& best) { return best.value.at(0).shop + best.value.back().shop; });
  BOOST_TEST(written(dearest) == (lines{"bc", "value"}), boost::test_tools::per_element());
}

BOOST_FIXTURE_TEST_CASE(updates_are_labelled, shop_job) {
  const auto updates =
      sales({{"a", false, 1, timestamp{1s}},
             {"a", false, 4, timestamp{2s}},
             {"a", false, 9, timestamp{3s}}})
          .key_by(&sale::shop)
          .window("range", tumbling(1min), price_range{}, {.early_rows = 2})
          .filter([](const auto& update) { return update.timing != firing::on_time; });
  const lines expected{"+,a,00:00Z,01:00Z,early,3", "+,a,00:00Z,01:00Z,final,8",
                       "_op,key,window_start,window_end,timing,value"};
  BOOST_TEST(written(updates) == expected, boost::test_tools::per_element());
}

BOOST_FIXTURE_TEST_CASE(an_empty_top_list_is_refused_by_name, shop_job) {
  const auto counts = sales({}).key_by(&sale::shop).window("counts", tumbling(1min), count_rows());
  BOOST_TEST(fails_with("'best': the limit", [&] { written(counts.top("best", 0)); }));
}

BOOST_FIXTURE_TEST_CASE(aggregates_must_match_their_struct, shop_job) {
  const auto results =
      sales({}).key_by(&sale::online).window("takings", sessions(5s), aggregates<takings>{"count"});
  BOOST_TEST(fails_with("'takings': its result has 2 members", [&] { written(results); }));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
