#include <weir/actors/topology/acker.hpp>
#include <weir/actors/topology/tuple_router.hpp>
#include <weir/tests/topology/fixtures.hpp>

#include <random>

namespace weir::topology_test {
BOOST_AUTO_TEST_SUITE(tuple_trees_alone)

/// The surroundings of a router or an acker.
class bare_context final : public operator_context {
public:
  explicit bare_context(std::vector<bool> is_local = {true})
      : operator_context{{}, 1, 0, 1}, is_local_{std::move(is_local)} {}

  void send_back(std::size_t /*stage*/, std::size_t /*instance*/, batch&& rows) override {
    for (const record& each : rows.records) {
      for_each_packed<std::uint64_t>(each.row()[0], [&](std::uint64_t root) {
        verdicts[root] += each.row()[1].is_null() ? "acked" : each.row()[1].bytes;
      });
    }
  }

  [[nodiscard]] std::vector<bool> receivers(std::size_t /*port*/) const override {
    return is_local_;
  }

  void forward(const batch& /*rows*/, std::size_t /*port*/) override { throw unused_; }
  block_manager& blocks() override { throw unused_; }
  [[nodiscard]] timestamp now() const override { return {}; }

  std::map<std::uint64_t, std::string> verdicts;

private:
  bool suspend(std::coroutine_handle<> /*waiter*/, bool /*may_move_blocks*/) override {
    return false;
  }

  std::vector<bool> is_local_;
  std::logic_error unused_{"routers and ackers have no use for this"};
};

component_definition sender_with(detail::grouping_kind kind) {
  return {.streams = {{.readers = {detail::grouping{kind}}}}};
}

std::string local_or_shuffle_among(std::vector<bool> is_local) {
  bare_context context{std::move(is_local)};
  tuple_router router{context, sender_with(detail::grouping_kind::local_or_shuffle), 0};
  for (int count = 0; count < 4; ++count) router.emit({});
  std::string receivers;
  const batch sent = context.out().take();
  for (const record& each : sent.records) receivers += std::to_string(each.row()[0].integer());
  return receivers;
}

BOOST_AUTO_TEST_CASE(local_or_shuffle_leaves_the_process_only_if_it_must) {
  BOOST_TEST(local_or_shuffle_among({false, true, false, true}) == "3131");
  BOOST_TEST(local_or_shuffle_among({false, false, false, false}) == "1230");
}

/// Three roots, and tuples that are each anchored to up to three earlier ones.
std::vector<tuple_trees> random_forest(std::mt19937& random) {
  bare_context context;
  tuple_router router{context, sender_with(detail::grouping_kind::shuffle), 0};
  std::vector<tuple_trees> tuples{{{1}}, {{2}}, {{3}}};
  for (int count = 0; count < 12; ++count) {
    std::vector<tuple_trees*> anchors(1 + random() % 3);
    for (tuple_trees*& anchor : anchors) anchor = &tuples[random() % tuples.size()];
    router.emit({.anchors = anchors});
    const batch sent = context.out().take();
    tuple_trees& added = tuples.emplace_back();
    for_each_packed<tree_edge>(sent.records.at(0).row()[1],
                               [&](tree_edge edge) { added.push_back(edge); });
  }
  return tuples;
}

BOOST_AUTO_TEST_CASE(a_tree_is_acked_with_its_last_tuple_and_failed_with_its_first_failure) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random{seed};
    std::vector<tuple_trees> tuples = random_forest(random);
    std::shuffle(tuples.begin(), tuples.end(), random);
    std::map<std::uint64_t, int> pending;
    for (const tuple_trees& tuple : tuples) {
      for (const tree_edge& edge : tuple) ++pending[edge.root];
    }

    bare_context context;
    const auto acker = acker_spec(1s).make(context);
    ack_writer acks{context, 0};
    std::map<std::uint64_t, std::string> expected;
    for (const tuple_trees& tuple : tuples) {
      const bool fails = random() % 12 == 0;
      fails ? acks.fail(tuple, "failed") : acks.ack(tuple);
      acks.flush();
      acker->on_batch(0, context.out().take()).rethrow_failure();
      for (const tree_edge& edge : tuple) {
        if (fails) expected.try_emplace(edge.root, "failed");
        if (--pending[edge.root] == 0) expected.try_emplace(edge.root, "acked");
      }
      BOOST_REQUIRE_MESSAGE(context.verdicts == expected, "seed " << seed);
    }
    BOOST_TEST(acker->state_rows() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(a_forgotten_tree_is_never_acked) {
  bare_context context;
  const auto acker = acker_spec(1s).make(context);
  const auto acknowledge = [&](std::uint64_t ids) {
    ack_writer acks{context, 0};
    acks.ack({{1, ids}});
    acks.flush();
    acker->on_batch(0, context.out().take()).rethrow_failure();
  };
  acknowledge(0b11);
  acker->on_timer(timestamp{1s}).rethrow_failure();
  BOOST_TEST(acker->state_rows() == 1U);
  acker->on_timer(timestamp{2s}).rethrow_failure();
  BOOST_TEST(acker->state_rows() == 0U);
  acknowledge(0b01);
  acknowledge(0b10);
  BOOST_TEST(context.verdicts.empty());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::topology_test
