// State that no checkpoint holds.

#include <weir/tests/diagnosis/shop.hpp>

#include <unordered_map>

namespace shop {
BOOST_AUTO_TEST_SUITE(state_outside)

weir::graph numbered_by_capture(int count = 24) {
  const auto number = [](const weir::stream<order>& orders) {
    return orders.map("number",
                      [n = 0](const order& o) mutable {
                        return std::pair{++n, o.id};
                      })
        .parallelism(1);
  };
  weir::graph job{"shop"};
  number(orders_of(job, 1, count))
      .map("pass_on", [](const auto& each) { return each; })
      .sink("out", testing::recorded{});
  return job;
}

template <class Logic>
weir::graph per_user(Logic logic, std::size_t partitions = 1) {
  return around(
      [&](const weir::stream<order>& orders) {
        return orders.key_by(&order::user).process<std::string>("totals", logic);
      },
      partitions);
}

struct total_in_member {
  std::map<std::string, std::int64_t> totals;

  void on_record(const order& o, user_context<std::string>& context) {
    context.emit(o.user + " " + std::to_string(totals[o.user] += o.cents));
  }
};

struct total_in_state {
  weir::value_state<std::int64_t> total{"total"};

  void on_record(const order& o, user_context<std::string>& context) const {
    total.set(context, total.get(context).value_or(0) + o.cents);
    context.emit(o.user + " " + std::to_string(total.get(context).value()));
  }
};

BOOST_AUTO_TEST_CASE(a_counter_in_a_capture) {
  expect_blame(campaign_of(numbered_by_capture()), cause::state_outside_checkpoint, "number",
               {"'number' is the first operator whose output differs for the same input",
                "restored from a checkpoint", "It takes 2 of the 24 input rows and 1 fault"});
}

BOOST_AUTO_TEST_CASE(thousands_of_rows_shrink_to_two) {
  expect_blame(campaign_of(numbered_by_capture(2000)), cause::state_outside_checkpoint, "number",
               {"It takes 2 of the 2000 input rows"});
}

BOOST_AUTO_TEST_CASE(a_map_in_a_member_is_shown_with_its_key) {
  for (const auto& options :
       {testing::simulator_options{}, {.cluster = true}, {.standbys = true}}) {
    expect_blame(
        campaign_of(per_user(total_in_member{}, 3), options), cause::state_outside_checkpoint,
        "totals",
        {"key: user = ", "undisturbed: ", "restored: ", "2 of the 24 input rows and 1 fault"});
  }
  expect_pass(campaign_of(per_user(total_in_state{}, 3)));
}

BOOST_AUTO_TEST_CASE(scripts_and_sweeps_are_explained_too) {
  testing::simulator job{numbered_by_capture(12)};
  expect_blame(job.run({testing::kill_process().after_saving(1)}), cause::state_outside_checkpoint,
               "number", {});
  expect_blame(job.sweep(), cause::state_outside_checkpoint, "number", {});
  BOOST_TEST((job.run({testing::crash("nobody").at_barrier(1)}).cause == cause::none));
}

BOOST_AUTO_TEST_CASE(a_shared_set_that_outlives_a_rollback) {
  const auto make = [] {
    const auto seen = std::make_shared<std::set<std::int64_t>>();
    return testing::scenario{around([&](const weir::stream<order>& orders) {
      return orders.filter("fresh", [seen](const order& o) { return seen->insert(o.id).second; });
    })};
  };
  expect_blame(campaign_of(make), cause::state_outside_checkpoint, "fresh",
               {"outlives the rollback", "rolled back: (no rows)", "1 of the 24 input rows"});
}

/// Its scratch map keeps its buckets when it is cleared, and with them an order.
template <class Map>
struct basket_lister {
  Map scratch;

  void on_record(const order& o, user_context<std::string>& context) {
    scratch.clear();
    for (int item = 0; item < (o.id == 0 ? 40 : 4); ++item) scratch[item / 2 * 13 + item % 2] = 1;
    std::string items = std::to_string(o.id) + ":";
    for (const auto& entry : scratch) items += " " + std::to_string(entry.first);
    if (o.id > 0) context.emit(items);
  }
};

BOOST_AUTO_TEST_CASE(the_order_of_an_unordered_map) {
  expect_blame(campaign_of(per_user(basket_lister<std::unordered_map<int, int>>{})),
               cause::state_outside_checkpoint, "totals",
               {"the same content in another order, as when an unordered_map"});
  expect_pass(campaign_of(per_user(basket_lister<std::map<int, int>>{})));
}

struct reminder_in_member {
  std::map<std::string, std::int64_t> last;

  void on_record(const order& o, user_context<std::string>& context) {
    last[o.user] = o.id;
    context.set_timer({o.at + 2s});
  }

  void on_timer(const weir::timer& /*fired*/, user_context<std::string>& context) const {
    context.emit(std::to_string(last.at(context.key())));
  }
};

BOOST_AUTO_TEST_CASE(a_member_that_a_timer_misses_after_a_restore) {
  expect_blame(campaign_of(per_user(reminder_in_member{})), cause::state_outside_checkpoint,
               "totals", {"the job has failed", "it throws if it is restored"});
}

BOOST_AUTO_TEST_CASE(a_static_that_each_run_resets_keeps_the_row_that_resets_it) {
  weir::graph job{"shop"};
  const auto number = [](const order& o) {
    static int count = 0;
    if (o.id == 0) count = 0;
    return std::pair{o.id, ++count};
  };
  orders_of(job, 1, 12).map("number", number).parallelism(1).sink("out", testing::recorded{});
  expect_blame(campaign_of(job), cause::state_outside_checkpoint, "number",
               {"outlives the rollback", "2 of the 12 input rows and 1 fault: orders: 0,ann"});
}

BOOST_AUTO_TEST_CASE(a_counter_in_the_function_of_a_join) {
  weir::graph job{"shop"};
  orders_of(job, 1, 6)
      .key_by(&order::user)
      .interval_join("pairs", orders_of(job, 1, 6, "clicks").key_by(&order::user),
                     {.lower = -3s, .upper = 0s},
                     [n = 0](const order& o, const order&) mutable {
                       return std::pair{o.id, ++n};
                     })
      .sink("out", testing::recorded{});
  expect_blame(campaign_of(job), cause::state_outside_checkpoint, "pairs/map", {"00Z),("});
}

BOOST_AUTO_TEST_CASE(a_counter_hidden_among_random_numbers_is_not_blamed_on_their_reader) {
  weir::graph job{"shop"};
  const auto stamp = [n = 0](const order&) mutable {
    static int calls = 0;
    return std::pair{++n, ++calls};
  };
  orders_of(job, 1, 12)
      .map("stamp", stamp)
      .map("first", [](const std::pair<int, int>& both) { return both.first; })
      .sink("out", testing::recorded{});
  expect_blame(campaign_of(job), cause::unknown, "stamp", {"anywhere from there to 'first'"});
}

BOOST_AUTO_TEST_CASE(a_harmless_impurity_upstream_is_not_blamed) {
  const auto stamp = [](order o) {
    static std::int64_t calls = 0;
    o.id = ++calls;
    return o;
  };
  const auto job = [&](auto logic) {
    return around([&](const weir::stream<order>& orders) {
      return orders.map("trace_id", stamp)
          .key_by(&order::user)
          .process<std::string>("totals", logic);
    });
  };
  expect_blame(campaign_of(job(total_in_member{})), cause::state_outside_checkpoint, "totals",
               {"that differs also in runs that pass"});
  expect_pass(campaign_of(job(total_in_state{})));
}

BOOST_AUTO_TEST_CASE(state_that_two_operators_share_is_unknown_rather_than_misnamed) {
  const auto make = [] {
    const auto written = std::make_shared<std::int64_t>(0);
    return testing::scenario{around([&](const weir::stream<order>& orders) {
      return orders.filter("write", [written](const order& o) { return (*written = o.id) >= 0; })
          .map("read", [written](const order& o) {
            return std::pair{o.id, *written};
          });
    })};
  };
  expect_blame(campaign_of(make), cause::unknown, "read",
               {"'read' is the first operator", "shares with another stage", "failing run:"});
}

BOOST_AUTO_TEST_CASE(a_broken_invariant_is_unknown_but_has_its_leads) {
  const auto make = [] {
    const auto numbers_are_unique = [](const testing::output& out, bool /*ended*/) {
      std::set<int> seen;
      for (const auto& each : out.records<std::pair<int, std::int64_t>>("out")) {
        if (!seen.insert(each.first).second) return "a number is used twice";
      }
      return "";
    };
    return testing::scenario{.job = numbered_by_capture(), .invariant = numbers_are_unique};
  };
  expect_blame(campaign_of(make, {.unrepeatable = {"out"}}), cause::unknown, "",
               {"not shown to be the cause: state outside the checkpoint, in 'number'",
                "Not compared: the rows of sink 'out'"});
}

BOOST_AUTO_TEST_CASE(a_trace_of_sixty_rows_fits_on_a_page_or_two) {
  testing::simulator job{around([](const auto& orders) { return orders; }, 2, 60)};
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const std::string trace = job.trace(seed);
    BOOST_TEST(std::ranges::count(trace, '\n') < 100, trace);
    BOOST_TEST(trace.size() * 3 < job.trace(seed, true).size());
  }
  expect_phrases(job.trace(7), {"START", "FAULT", "is saved", "'out' has committed", "passed"});
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace shop
