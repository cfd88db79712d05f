#include <weir/state/blocks/block_manager.hpp>
#include <weir/state/stores/memory/memory_store.hpp>
#include <weir/tests/state/samples.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

struct small_manager {
  block_manager manager{{1, 2, 0}, 8000};
  memory_store store;
  std::vector<held_block> held;

  void seal(std::size_t count) {
    for (; count > 0; --count) held.push_back(manager.seal(sample_block(held.size(), 1000).bytes));
  }
};

BOOST_FIXTURE_TEST_SUITE(keeping_blocks, small_manager)

BOOST_AUTO_TEST_CASE(the_oldest_blocks_spill_until_there_is_room_to_grow) {
  seal(7);
  BOOST_TEST(manager.begin_spill().empty());
  seal(3);
  BOOST_TEST(!manager.must_wait());
  const std::vector<block> round = manager.begin_spill();
  BOOST_TEST(manager.must_wait());
  BOOST_TEST(manager.begin_spill().empty());
  manager.finish_spill(store.spill(round));

  for (std::size_t index = 0; index < held.size(); ++index) {
    BOOST_TEST(held[index]->mapped == (index < 4));
    BOOST_TEST(is_intact(*held[index]));
  }
  BOOST_TEST(manager.heap_bytes() == 6000U);
  BOOST_TEST(manager.total_bytes() == 10'000U);
  held.clear();
  BOOST_TEST(manager.total_bytes() == 0U);
}

BOOST_AUTO_TEST_CASE(a_block_may_be_dropped_while_it_spills) {
  seal(9);
  const std::vector<block> round = manager.begin_spill();
  held.front().reset();
  manager.finish_spill(store.spill(round));
  BOOST_TEST(manager.total_bytes() == 8000U);
}

BOOST_AUTO_TEST_CASE(what_cannot_be_mapped_is_offered_only_once) {
  seal(1);
  manager.charge(20'000);
  const std::vector<block> round = manager.begin_spill();
  BOOST_TEST(round.size() == 1U);
  manager.finish_spill(round);
  BOOST_TEST(manager.begin_spill().empty());
  BOOST_TEST(!manager.must_wait());
  manager.charge(-20'000);
  BOOST_TEST(manager.heap_bytes() == 1000U);
}

BOOST_AUTO_TEST_CASE(a_block_adopted_twice_counts_once_and_may_outlive_the_manager) {
  auto brief = std::make_unique<block_manager>(block_id{2, 0, 0}, 0);
  held = {brief->adopt(sample_block(4, 500)), brief->adopt(sample_block(4, 500))};
  BOOST_TEST(brief->total_bytes() == 500U);
  held.pop_back();
  BOOST_TEST(brief->total_bytes() == 500U);
  brief.reset();
  BOOST_TEST(is_intact(*held.front()));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
