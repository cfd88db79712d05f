#include <weir/serialization/base/error.hpp>
#include <weir/state/stores/memory/memory_store.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>
#include <weir/state/stores/objects/object_mirror.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(object_mirrors)

using namespace std::chrono_literals;

struct shared_objects {
  std::map<std::string, std::string> all;
  std::size_t bytes_read = 0;

  /// Comes before each change. It may throw, or let other runs act.
  std::function<void(const std::string& name, std::string_view bytes)> before_write;
};

class objects_in_memory final : public object_store {
public:
  explicit objects_in_memory(shared_objects& shared) : shared_{shared} {}

  [[nodiscard]] std::string label() const override { return "memory"; }

  std::optional<std::string> get(const std::string& name) override {
    if (!shared_.all.contains(name)) return std::nullopt;
    shared_.bytes_read += shared_.all[name].size();
    return shared_.all[name];
  }

  void put(const std::string& name, std::string_view bytes) override {
    if (const auto hook = shared_.before_write) hook(name, bytes);
    shared_.all[name] = bytes;
  }

  bool create(const std::string& name, std::string_view bytes) override {
    if (const auto hook = shared_.before_write) hook(name, bytes);
    return shared_.all.try_emplace(name, bytes).second;
  }

  std::vector<std::string> list(const std::string& prefix) override {
    std::vector<std::string> names;
    for (const auto& entry : shared_.all) {
      if (entry.first.starts_with(prefix)) names.push_back(entry.first);
    }
    return names;
  }

  void remove(const std::string& name) override { shared_.all.erase(name); }

private:
  shared_objects& shared_;
};

struct object_mirror_fixture {
  static constexpr std::size_t block_bytes = 10'000;

  /// It has one more block than the one before.
  static checkpoint growing(checkpoint_id id) {
    state_part part{.name = "rows"};
    for (std::uint64_t serial = 0; serial < id; ++serial) {
      byte_buffer bytes;
      bytes.append(std::string(block_bytes, static_cast<char>(serial)));
      part.blocks.push_back({.id = {1, 0, serial}, .bytes = bytes.share()});
    }
    return {.id = id, .stages = {{.name = "join", .snapshots = {{.parts = {part}}}}}};
  }

  [[nodiscard]] std::unique_ptr<checkpoint_store> run() const {
    auto store = with_mirror(std::make_unique<memory_store>(), *mirror);
    store->take_over();
    store->set_job({.id = "job", .attempt = store->job().attempt + 1});
    return store;
  }

  [[nodiscard]] checkpoint_id restored() const {
    memory_store empty;
    restore_from_mirror(empty, *mirror);
    return empty.latest()->id;
  }

  shared_objects objects;
  std::shared_ptr<const checkpoint_mirror> mirror =
      make_object_mirror([this] { return std::make_unique<objects_in_memory>(objects); }, false);
};

BOOST_FIXTURE_TEST_CASE(a_standby_waits_for_as_long_as_the_lease_is_renewed,
                        object_mirror_fixture) {
  const auto leader = mirror->open_lease();
  const auto standby = mirror->open_lease();
  const auto rival = mirror->open_lease();
  leader->mirror()->open()->claim();
  duration now = 0s;
  for (; now < 30s; now += 1s) {
    BOOST_REQUIRE(leader->renew());
    BOOST_REQUIRE(!standby->seek(now, 4s) && !rival->seek(now, 4s));
  }
  for (; now < 33s; now += 1s) BOOST_REQUIRE(!standby->seek(now, 4s) && !rival->seek(now, 4s));
  BOOST_TEST(standby->seek(now, 4s));
  BOOST_TEST(!rival->seek(now, 4s));
  BOOST_TEST(!leader->renew());

  leader->release();
  BOOST_TEST(!rival->seek(now, 4s));
  standby->release();
  BOOST_TEST(rival->seek(now, 4s));
}

BOOST_FIXTURE_TEST_CASE(a_standby_that_stalls_across_a_clean_up_does_not_lead,
                        object_mirror_fixture) {
  run()->save(growing(1));
  const auto stalled = mirror->open_lease();
  BOOST_TEST(!stalled->seek(0s, 0s));
  objects.before_write = [&](const std::string& name, std::string_view) {
    objects.before_write = nullptr;
    run()->save(growing(2));
    run()->save(growing(3));
    BOOST_REQUIRE(!objects.all.contains(name));
  };
  BOOST_TEST(!stalled->seek(0s, 0s));
  BOOST_TEST(!stalled->claimed());
  BOOST_TEST(restored() == 3U);
}

BOOST_FIXTURE_TEST_CASE(an_outage_of_the_store_deposes_nobody, object_mirror_fixture) {
  const auto leader = mirror->open_lease();
  const auto standby = mirror->open_lease();
  leader->mirror()->open()->claim();
  for (const duration now : {0s, 60s, 61s}) BOOST_TEST(!standby->seek(now, 4s));
  BOOST_TEST(leader->renew());
}

BOOST_FIXTURE_TEST_CASE(a_standby_learns_what_is_published_and_what_is_discarded,
                        object_mirror_fixture) {
  const auto store = run();
  store->save(growing(1));
  memory_store follower;
  follow_mirror(follower, *mirror, mirror_part::all);
  store->set_job({.id = "job", .attempt = 1, .published = 1});
  follow_mirror(follower, *mirror, mirror_part::all);
  BOOST_TEST(follower.job().published == 1U);

  store->clear();
  follow_mirror(follower, *mirror, mirror_part::all);
  BOOST_TEST(!follower.latest());
}

BOOST_FIXTURE_TEST_CASE(writes_that_arrive_late_do_not_turn_the_mirror_back,
                        object_mirror_fixture) {
  std::map<std::string, std::string> repeated;
  objects.before_write = [&](const std::string& name, std::string_view bytes) {
    repeated.try_emplace(name, bytes);
  };
  for (checkpoint_id id = 1; id < 9; id += 3) {
    const auto store = run();
    for (checkpoint_id next = id; next < id + 3; ++next) store->save(growing(next));
  }
  for (const auto& [name, bytes] : repeated) objects.all[name] = bytes;
  BOOST_TEST(restored() == 9U);
}

BOOST_FIXTURE_TEST_CASE(following_a_mirror_reads_little_more_than_what_is_new,
                        object_mirror_fixture) {
  const auto store = run();
  memory_store follower;
  for (checkpoint_id id = 1; id <= 20; ++id) {
    store->save(growing(id));
    BOOST_REQUIRE(restore_from_mirror(follower, *mirror));
  }
  BOOST_TEST(follower.block_bytes() == 20 * block_bytes);
  // Small packs are merged. Reading each checkpoint whole would take 210 blocks.
  BOOST_TEST(objects.bytes_read < 60 * block_bytes);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
