// Logic that keeps all its state in the checkpoint, and still depends on what arrives first.

#include <weir/tests/diagnosis/shop.hpp>

namespace shop {
BOOST_AUTO_TEST_SUITE(arrival_order)

struct first_order {
  weir::value_state<bool> seen{"seen"};

  void on_record(const order& o, user_context<std::int64_t>& context) const {
    if (!seen.get(context)) context.emit(o.id);
    seen.set(context, true);
  }
};

BOOST_AUTO_TEST_CASE(across_partitions) {
  const auto job = [](bool ordered) {
    return around(
        [&](const weir::stream<order>& orders) {
          return orders.key_by(&order::user)
              .process<std::int64_t>("first", first_order{}, {.ordered = ordered});
        },
        2);
  };
  expect_blame(campaign_of(job(false)), cause::arrival_order, "first",
               {"another order in which they can arrive", "key: user = ", "reordered:",
                "2 of the 24 input rows", "orders[0]:", "orders[1]:"});
  expect_pass(campaign_of(job(true)));
}

struct price_lookup {
  weir::value_state<std::int64_t> price{"price"};

  void on_left(const order& o, user_context<std::string>& context) const {
    context.emit(std::to_string(o.id) + " at " + std::to_string(price.get(context).value_or(0)));
  }

  void on_right(const order& update, user_context<std::string>& context) const {
    price.set(context, update.cents);
  }
};

BOOST_AUTO_TEST_CASE(across_inputs) {
  const auto job = [](bool ordered) {
    weir::graph made{"shop"};
    orders_of(made)
        .key_by(&order::user)
        .process_with<std::string>("priced", orders_of(made, 1, 6, "prices").key_by(&order::user),
                                   price_lookup{}, {.ordered = ordered})
        .sink("out", testing::recorded{});
    return made;
  };
  expect_blame(campaign_of(job(false)), cause::arrival_order, "priced",
               {"(from orders)", "(from prices)", "2 of the 30 input rows"});
  expect_pass(campaign_of(job(true)));
}

template <class Aggregator>
weir::graph windowed_by(Aggregator logic) {
  return around(
      [&](const weir::stream<order>& orders) {
        return orders.key_by(&order::user).window("per_minute", weir::tumbling(1min), logic);
      },
      2);
}

struct id_collector {
  using accumulator = std::vector<std::int64_t>;
  bool sorts = false;

  static void add(accumulator& ids, const order& o) { ids.push_back(o.id); }
  static void merge(accumulator& ids, const accumulator& more) {
    ids.insert(ids.end(), more.begin(), more.end());
  }
  [[nodiscard]] accumulator result(accumulator ids) const {
    if (sorts) std::ranges::sort(ids);
    return ids;
  }
};

BOOST_AUTO_TEST_CASE(an_aggregator_that_lists_its_rows) {
  expect_blame(campaign_of(windowed_by(id_collector{})), cause::arrival_order, "per_minute",
               {"2 of the 24 input rows", "; "});
  expect_pass(campaign_of(windowed_by(id_collector{.sorts = true})));
}

struct euro_sum {
  using accumulator = double;

  static void add(double& sum, const order& o) { sum += static_cast<double>(o.cents) / 100; }
  static void merge(double& sum, const double& more) { sum += more; }
  static double result(const double& sum) { return sum; }
};

BOOST_AUTO_TEST_CASE(a_sum_of_doubles) {
  expect_blame(campaign_of(windowed_by(euro_sum{})), cause::arrival_order, "per_minute",
               {"sum integers"});
}

struct sum_with_wrong_merge {
  using accumulator = std::int64_t;

  static void add(std::int64_t& sum, const order& o) { sum += o.cents; }
  static void merge(std::int64_t& sum, const std::int64_t& more) { sum = std::max(sum, more); }
  static std::int64_t result(const std::int64_t& sum) { return sum; }
};

BOOST_AUTO_TEST_CASE(a_wrong_merge_is_not_taken_for_lost_state) {
  expect_blame(campaign_of(windowed_by(sum_with_wrong_merge{})), cause::arrival_order, "per_minute",
               {"grouped differently", "merge() of two parts"});
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace shop
