#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/tests/api/fixtures.hpp>

#include <boost/describe/enum.hpp>
#include <fmt/core.h>

#include <random>

namespace weir::api_test {
namespace states {

using text_context = process_context<std::string, std::string>;

/// Runs the records to their end through whatever `build` makes of them.
template <class T, class Build>
std::vector<std::string> results_of(const std::vector<T>& records, Build build) {
  const job_folder place;
  committed<std::string> results;
  graph job{"states"};
  build(job.source("records", closed_input(records), event_time(&T::at)))
      .sink("out", results.sink());
  running_job{job, place.options}.wait();
  return results.sorted();
}

struct order {
  std::string symbol;
  bool buys = false;
  double price = 0;
  int quantity = 0;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(order, (), (symbol, buys, price, quantity, at))

std::string trade_text(const order& taker, double price, int quantity) {
  return fmt::format("{} {} {}", to_nanos(taker.at), price, quantity);
}

/// Fills each order at the best prices of the other side, and leaves the rest in the book.
struct order_book {
  map_state<double, int> bids{"bids"};
  map_state<double, int> asks{"asks"};

  void on_record(const order& next, text_context& context) const {
    const auto& others = next.buys ? asks : bids;
    // Prices are multiples of a half, and `to` is not part of a range.
    const auto reach = next.buys ? map_range<double>{.to = next.price + 0.5}
                                 : map_range<double>{.from = next.price, .descending = true};
    int left = next.quantity;
    others.scan(context, reach, [&](double price, int resting) {
      const int filled = std::min(left, resting);
      context.emit(trade_text(next, price, filled));
      others.set(context, price, resting - filled);
      if (filled == resting) others.erase(context, price);
      return (left -= filled) > 0;
    });
    const auto& own = next.buys ? bids : asks;
    if (left > 0) own.set(context, next.price, own.get(context, next.price).value_or(0) + left);
  }
};

struct visit {
  std::optional<std::string> user;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(visit, (), (user, at))

/// Reports, a minute after each visit, how many its user has made.
struct visit_counter {
  value_state<int> visits{"visits"};

  void on_record(const visit& /*each*/, auto& context) const {
    visits.set(context, visits.get(context).value_or(0) + 1);
    context.set_timer({context.time() + 1min});
  }
  void on_timer(const timer& /*fired*/, auto& context) const {
    context.emit(
        fmt::format("{} {}", context.key().value_or("nobody"), visits.get(context).value()));
  }
};

struct stay {
  std::chrono::seconds length{90};
  int nights = 2;
};
BOOST_DESCRIBE_STRUCT(stay, (), (length, nights))

struct finer_stay {
  std::chrono::milliseconds length{};
  int nights = 0;
};
BOOST_DESCRIBE_STRUCT(finer_stay, (), (length, nights))

struct renamed_stay {
  std::chrono::seconds length{};
  int days = 0;
};
BOOST_DESCRIBE_STRUCT(renamed_stay, (), (length, days))

struct real_stay {
  std::chrono::seconds length{};
  double nights = 0;
};
BOOST_DESCRIBE_STRUCT(real_stay, (), (length, nights))

struct rated_stay {
  std::optional<int> stars = 3;
  std::chrono::seconds length{};
  int nights = 0;
};
BOOST_DESCRIBE_STRUCT(rated_stay, (), (stars, length, nights))

BOOST_DEFINE_ENUM_CLASS(room, single, suite)
BOOST_DEFINE_ENUM_CLASS(more_rooms, single, suite, twin)
BOOST_DEFINE_ENUM_CLASS(renumbered_rooms, single, twin, suite)

struct holdings {
  std::map<std::string, std::vector<int>> lots;
  std::array<std::optional<double>, 2> quote;
};
BOOST_DESCRIBE_STRUCT(holdings, (), (lots, quote))

/// A job whose operator `holder` has a `Stay` as its state, or else as its input.
template <class Stay>
struct stay_job {
  explicit stay_job(bool as_input) {
    const auto events = job.source("events", feed, event_time(&event::at, 0s));
    if (as_input) {
      events.map([](const event&) { return Stay{}; })
          .key_by([](const Stay&) { return 0; })
          .dedup("holder", 1s)
          .sink("out", on_commit{[](const Stay&, std::uint64_t) {}});
      return;
    }
    events.key_by(&event::user)
        .template process<Stay>(
            "holder",
            [kept = value_state<Stay>{"kept"}](const event& /*each*/, auto& context) {
              context.emit(kept.get(context).value_or(Stay{}));
              kept.set(context, {});
            },
            {.ordered = false})
        .sink("out", on_commit{[this](const Stay& each, std::uint64_t) { found = each; }});
  }

  void run_one_event(const run_options& options) {
    running_job running{job, options};
    feed.partition().push(event_at(0));
    feed.partition().wait_until_durable();
    running.stop();
    running.wait();
  }

  input<event> feed;
  graph job{"stays"};
  Stay found;
};

/// Why `check` refuses to resume with that type.
template <class Stay>
std::string refusal_of(bool as_input, const run_options& options) {
  for (const state_change& each : check_job(plan_of(stay_job<Stay>{as_input}.job), options)) {
    if (each.what == state_change::effect::refused) return each.reason;
  }
  return "";
}

BOOST_AUTO_TEST_SUITE(users_state)

BOOST_AUTO_TEST_CASE(an_order_book_trades_as_one_of_std_maps_does) {
  std::mt19937 random{7};
  std::vector<order> orders;
  std::vector<std::string> expected;
  std::array<std::map<double, int>, 2> book;
  for (int index = 0; index < 2000; ++index) {
    const bool buys = random() % 2 == 0;
    const double price = static_cast<double>(random() % 1200) / 2 - (buys ? 500 : 100);
    orders.push_back({"x", buys, price, static_cast<int>(random() % 9) + 1, timestamp{index * 1s}});
    auto& others = book.at(buys ? 0 : 1);
    int left = orders.back().quantity;
    while (left > 0 && !others.empty()) {
      const auto best = buys ? others.begin() : std::prev(others.end());
      if (buys ? best->first > price : best->first < price) break;
      const int filled = std::min(left, best->second);
      expected.push_back(trade_text(orders.back(), best->first, filled));
      left -= filled;
      if ((best->second -= filled) == 0) others.erase(best);
    }
    if (left > 0) book.at(buys ? 1 : 0)[price] += left;
  }
  std::ranges::shuffle(orders, random);
  std::ranges::sort(expected);
  BOOST_TEST(expected.size() > 100U);
  BOOST_TEST(
      results_of(orders,
                 [](const stream<order>& all) {
                   return all.key_by(&order::symbol).process<std::string>("book", order_book{});
                 }) == expected,
      boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(keys_of_a_map_sort_as_their_values_do) {
  using key = std::tuple<std::optional<std::string>, bool, std::uint64_t, int>;
  std::vector<key> keys;
  for (const auto& text : std::vector<std::optional<std::string>>{
           std::nullopt, "", "a", std::string{"a\0b", 3}, "aa", "b", "\xff"}) {
    for (const std::uint64_t big : {0UL, 256UL, 9'300'000'000'000'000'000UL, UINT64_MAX}) {
      for (const int small : {-300, -1, 0, 300}) keys.emplace_back(text, small < 0, big, small);
    }
  }
  std::ranges::sort(keys);
  const auto logic = [&, map = map_state<key, bool>{"map"}](const event&, text_context& context) {
    for (const key& each : keys) map.set(context, each, true);
    std::vector<key> found;
    map.for_each(context, [&](const key& each, bool) { found.push_back(each); });
    if (found == keys) context.emit("forward");
    found.clear();
    map.scan(context, {keys[3], keys[90], true},
             [&](const key& each, bool) { found.push_back(each); });
    if (found == std::vector<key>{keys.rend() - 90, keys.rend() - 3}) context.emit("backward");
    if (map.first(context).value().first == keys.front() &&
        map.last(context).value().first == keys.back()) {
      context.emit("ends");
    }
  };
  const std::vector<std::string> expected{"backward", "ends", "forward"};
  BOOST_TEST(results_of(std::vector{event_at(0)},
                        [&](const stream<event>& all) {
                          return all.key_by(&event::user).process<std::string>("sorter", logic);
                        }) == expected,
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(records_without_a_key_share_no_state) {
  const std::vector<visit> visits{
      {{}, timestamp{1s}}, {"ann", timestamp{2s}}, {{}, timestamp{1s}}, {"ann", timestamp{3s}}};
  const std::vector<std::string> expected{"ann 2", "ann 2", "nobody 1", "nobody 1"};
  BOOST_TEST(
      results_of(visits,
                 [](const stream<visit>& all) {
                   return all.key_by(&visit::user).process<std::string>("count", visit_counter{});
                 }) == expected,
      boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(two_states_of_one_name_are_refused_before_the_job_runs) {
  graph job{"twins"};
  job.source("events", input<event>{}, event_time(&event::at, 0s))
      .key_by(&event::user)
      .process<int>("logic",
                    [one = value_state<int>{"n"}, other = value_state<int>{"n"}](const event&,
                                                                                 auto& context) {
                      context.emit(one.get(context).value_or(other.get(context).value_or(0)));
                    })
      .sink("out", on_commit{[](int, std::uint64_t) {}});
  BOOST_TEST(mentions(failure_of([&] { job.check(); }), "named 'n'"));
}

BOOST_AUTO_TEST_CASE(check_refuses_a_member_that_would_be_misread_by_name) {
  for (const bool as_input : {false, true}) {
    job_folder place;
    place.options.checkpoint_every = 5ms;
    stay_job<stay>{as_input}.run_one_event(place.options);
    BOOST_TEST(
        mentions(refusal_of<finer_stay>(as_input, place.options), "'length' has another unit"));
    BOOST_TEST(mentions(refusal_of<renamed_stay>(as_input, place.options), "'nights' is gone"));
    BOOST_TEST(
        mentions(refusal_of<real_stay>(as_input, place.options), "'nights' has another type"));
    BOOST_TEST(refusal_of<rated_stay>(as_input, place.options) == "");
    if (as_input) continue;
    stay_job<rated_stay> rated{false};
    rated.run_one_event(place.options);
    BOOST_TEST(rated.found.stars.value_or(0) == 3);
    BOOST_TEST(rated.found.nights == 2);
  }
}

BOOST_AUTO_TEST_CASE(a_described_enum_may_grow_but_not_be_renumbered) {
  BOOST_TEST(!retyped_column(columns_of<room>(), columns_of<more_rooms>()));
  BOOST_TEST(mentions(
      retyped_column(columns_of<room>(), columns_of<renumbered_rooms>()).value_or(""), "suite=1"));
}

BOOST_AUTO_TEST_CASE(the_least_of_an_optional_needs_an_optional_result) {
  const auto refusal_with = [](auto least) {
    graph job{"least"};
    job.source("events", input<event>{}, event_time(&event::at, 0s))
        .map([](const event&) { return rated_stay{}; })
        .key_by(&rated_stay::nights)
        .window("worst", tumbling(1h), aggregates<decltype(least)>{"min(stars)"})
        .sink("out", on_commit{[](const windowed<int, decltype(least)>&, std::uint64_t) {}});
    return failure_of([&] { job.check(); });
  };
  BOOST_TEST(mentions(refusal_with(0), "no record has a 'stars'"));
  BOOST_TEST(refusal_with(std::optional<int>{}) == "");
}

BOOST_AUTO_TEST_CASE(maps_and_arrays_can_be_stored) {
  const holdings stored{{{"a", {1, 2}}, {"b", {}}}, {std::nullopt, 1.5}};
  byte_buffer bytes;
  write_record(stored, bytes);
  holdings read{{{"stale", {}}}, {1.0, 2.0}};
  read_record(row_view{bytes.view()}, read);
  BOOST_TEST((read.lots == stored.lots && read.quote == stored.quote));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace states
} // namespace weir::api_test
