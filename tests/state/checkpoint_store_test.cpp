// The promises that both stores make.

#include <weir/state/stores/lmdb/lmdb_store.hpp>
#include <weir/state/stores/memory/memory_store.hpp>
#include <weir/tests/state/samples.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>

#include <tuple>

namespace weir {

BOOST_AUTO_TEST_SUITE(either_store)

namespace {

struct in_memory {
  std::unique_ptr<checkpoint_store> store = std::make_unique<memory_store>();
};

struct on_disk {
  scratch_folder folder;
  std::unique_ptr<checkpoint_store> store = open_lmdb_store(folder.path(), store_access::run);
};

using both = std::tuple<in_memory, on_disk>;

std::size_t blocks_written(checkpoint_store& store, const checkpoint& next) {
  return store.save(next) / 10'000;
}

} // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(only_new_blocks_are_written, Kind, both) {
  const Kind kind;
  checkpoint_store& store = *kind.store;
  BOOST_TEST(!store.latest());
  BOOST_TEST(blocks_written(store, sample_checkpoint(1, {sample_block(1), sample_block(1)})) == 1U);
  const block known_by_id{sample_block(1).id};
  BOOST_TEST(blocks_written(store, sample_checkpoint(2, {known_by_id, sample_block(2)})) == 1U);
  BOOST_CHECK_THROW(store.save(sample_checkpoint(3, {{sample_block(3).id}})), error);

  const auto latest = store.latest();
  BOOST_TEST(latest->id == 2U);
  for (const block& each : blocks_in(*latest)) {
    BOOST_CHECK(each.mapped && each.bytes.view.size() == 10'000 && is_intact(each));
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_block_stays_while_it_is_named_or_held, Kind, both) {
  const Kind kind;
  checkpoint_store& store = *kind.store;
  std::vector<block> twins = store.spill(std::vector{sample_block(1), sample_block(2)});
  twins.pop_back();
  for (std::uint64_t id = 10; id < 20; ++id) store.save(sample_checkpoint(id, {sample_block(id)}));

  BOOST_CHECK(twins[0].mapped && is_intact(twins[0]));
  BOOST_TEST(blocks_written(store, sample_checkpoint(20, {twins[0], sample_block(19)})) == 0U);
  BOOST_TEST(blocks_written(store, sample_checkpoint(21, {sample_block(2), sample_block(18)})) ==
             2U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_cleared_store_gives_old_ids_new_bytes, Kind, both) {
  const Kind kind;
  checkpoint_store& store = *kind.store;
  store.set_job({.id = "first", .attempt = 3});
  store.save(sample_checkpoint(1, {sample_block(1)}));
  const auto before = store.latest();
  store.clear();
  BOOST_TEST(store.job().id.empty());
  BOOST_TEST(!store.latest());

  const block reused{sample_block(1).id, sample_block(9).bytes};
  store.save(sample_checkpoint(1, {reused}));
  BOOST_CHECK(blocks_in(*store.latest()).at(0).bytes.view == reused.bytes.view);
  BOOST_TEST(is_intact(blocks_in(*before).at(0)));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
