// A mirror into which workers write packs of their own, while the coordinator keeps the manifest.

#include <weir/state/stores/memory/memory_store.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>
#include <weir/state/stores/mirror/packs.hpp>
#include <weir/state/stores/mirror/partial_checkpoint.hpp>
#include <weir/state/stores/objects/object_mirror.hpp>
#include <weir/tests/state/samples.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>

namespace weir {
namespace {

struct counted_bucket {
  std::map<std::string, std::string> objects;
  std::size_t pack_bytes_read = 0;
  std::size_t pack_bytes_written = 0;
};

class counted_objects final : public object_store {
public:
  explicit counted_objects(counted_bucket& bucket) : bucket_{bucket} {}

  [[nodiscard]] std::string label() const override { return "the bucket"; }
  void remove(const std::string& name) override { bucket_.objects.erase(name); }

  std::optional<std::string> get(const std::string& name) override {
    const auto found = bucket_.objects.find(name);
    if (found == bucket_.objects.end()) return std::nullopt;
    if (name.ends_with(".pack")) bucket_.pack_bytes_read += found->second.size();
    return found->second;
  }

  void put(const std::string& name, std::string_view bytes) override {
    if (name.ends_with(".pack")) bucket_.pack_bytes_written += bytes.size();
    bucket_.objects[name] = bytes;
  }

  bool create(const std::string& name, std::string_view bytes) override {
    return bucket_.objects.emplace(name, bytes).second;
  }

  std::vector<std::string> list(const std::string& prefix) override {
    std::vector<std::string> names;
    for (const auto& entry : bucket_.objects) {
      if (entry.first.starts_with(prefix)) names.push_back(entry.first);
    }
    return names;
  }

private:
  counted_bucket& bucket_;
};

std::shared_ptr<const checkpoint_mirror> mirror_in(counted_bucket& bucket) {
  return make_object_mirror([&bucket] { return std::make_unique<counted_objects>(bucket); }, true);
}

/// A checkpoint as it comes from workers: it names these serials, and has no bytes.
checkpoint manifest_of(checkpoint_id id, const std::vector<std::uint64_t>& serials) {
  std::vector<block> blocks;
  blocks.reserve(serials.size());
  for (const std::uint64_t serial : serials) blocks.push_back({.id = sample_block(serial, 1).id});
  return sample_checkpoint(id, std::move(blocks));
}

struct shared_mirror {
  counted_bucket bucket;
  std::shared_ptr<const checkpoint_mirror> mirror = mirror_in(bucket);
  memory_store* folder = nullptr;
  std::unique_ptr<checkpoint_store> store = take_over();
  int packs_made = 0;

  std::unique_ptr<checkpoint_store> take_over() {
    auto own = std::make_unique<memory_store>();
    folder = own.get();
    restore_from_mirror(*own, *mirror, mirror_part::manifest);
    auto made = with_mirror(std::move(own), *mirror, mirror_part::manifest);
    made->take_over();
    made->set_job({.id = "job", .attempt = made->job().attempt + 1});
    return made;
  }

  void worker_writes(const std::vector<std::uint64_t>& serials) {
    std::vector<block> blocks;
    blocks.reserve(serials.size());
    for (const std::uint64_t serial : serials) blocks.push_back(sample_block(serial));
    pack_list written;
    put_packs(*mirror->open(), "w" + std::to_string(++packs_made), blocks, written);
    store->adopt(written);
  }

  [[nodiscard]] std::size_t packs_in_bucket() const {
    return static_cast<std::size_t>(std::ranges::count_if(
        bucket.objects, [](const auto& entry) { return entry.first.ends_with(".pack"); }));
  }

  /// The number of blocks that a store gets which takes all.
  [[nodiscard]] std::size_t intact_blocks() const {
    memory_store empty;
    restore_from_mirror(empty, *mirror);
    const std::vector<block> blocks = blocks_in(*empty.latest());
    BOOST_TEST(std::ranges::all_of(blocks, has_bytes));
    BOOST_TEST(std::ranges::all_of(blocks, is_intact));
    return blocks.size();
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(packs_of_workers, shared_mirror)

BOOST_AUTO_TEST_CASE(a_successor_reads_no_block_until_it_needs_one) {
  worker_writes({1, 2});
  worker_writes({3, 4});
  store->save(manifest_of(1, {1, 2, 3, 4}));
  store = take_over();
  const std::vector<block> named = blocks_in(*store->latest());
  BOOST_TEST(named.size() == 4U);
  BOOST_TEST(bucket.pack_bytes_read == 0U);
  BOOST_TEST(folder->block_count() == 0U);
  BOOST_TEST(read_partial(*folder).absent.at(named[0].id) == 10'000U);

  const block fetched = store->spill({&named[2], 1}).at(0);
  BOOST_TEST((fetched.bytes.view.size() == 10'000 && is_intact(fetched)));
  BOOST_TEST(bucket.pack_bytes_read == 20'008U);
  BOOST_TEST(intact_blocks() == 4U);
}

BOOST_AUTO_TEST_CASE(a_pack_goes_when_no_checkpoint_needs_it) {
  worker_writes({1, 2});
  worker_writes({3});
  store->save(manifest_of(1, {1, 2, 3}));
  worker_writes({4}); // For a checkpoint that is given up.
  worker_writes({2, 5});
  store->save(manifest_of(3, {2, 3, 5}));
  BOOST_TEST(packs_in_bucket() == 2U);

  worker_writes({6}); // For an attempt that fails.
  store->set_job({.id = "job", .attempt = 2});
  BOOST_TEST(packs_in_bucket() == 2U);
  BOOST_TEST(intact_blocks() == 3U);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_with_a_block_in_no_pack_is_not_saved) {
  worker_writes({1});
  store->save(manifest_of(1, {1}));
  BOOST_CHECK_THROW(store->save(manifest_of(2, {1, 2})), error);
  BOOST_TEST(intact_blocks() == 1U);
}

BOOST_AUTO_TEST_CASE(a_folder_without_blocks_gets_them_from_its_own_mirror_only) {
  worker_writes({1, 2});
  store->save(manifest_of(1, {1, 2}));
  counted_bucket other;
  for (const mirror_part wanted : {mirror_part::all, mirror_part::manifest}) {
    BOOST_CHECK_EXCEPTION(restore_from_mirror(*folder, *mirror_in(other), wanted), error,
                          says(errc::damaged_state, "only the manifest of checkpoint 1"));
  }
  BOOST_TEST(!restore_from_mirror(*folder, *mirror, mirror_part::manifest));
  BOOST_TEST(restore_from_mirror(*folder, *mirror));
  BOOST_TEST(blocks_in(*folder->latest()).size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_that_is_replaced_under_its_number_reaches_a_standby) {
  worker_writes({1});
  store->save(manifest_of(1, {1}));
  memory_store standby;
  restore_from_mirror(standby, *mirror, mirror_part::manifest);
  checkpoint backfilled = manifest_of(1, {1});
  backfilled.stages[0].snapshots[0].parts[0].blocks.push_back(sample_block(2));
  store->save(backfilled);
  BOOST_TEST(restore_from_mirror(standby, *mirror, mirror_part::manifest));
  BOOST_TEST(read_partial(standby).absent.size() == 2U);
  BOOST_TEST(intact_blocks() == 2U);
}

BOOST_AUTO_TEST_CASE(state_that_lasts_ends_up_in_few_packs_and_is_written_few_times) {
  constexpr std::size_t checkpoints = 300;
  std::vector<block> blocks;
  for (checkpoint_id id = 1; id <= checkpoints; ++id) {
    blocks.push_back(sample_block(id, 600));
    store->save(sample_checkpoint(id, blocks));
    BOOST_REQUIRE_LE(packs_in_bucket(), 34U);
  }
  BOOST_TEST(bucket.pack_bytes_written < checkpoints * 608 * 3);
  BOOST_TEST(intact_blocks() == checkpoints);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
