#include <weir/state/keyed/keyed_store.hpp>
#include <weir/tests/state/keyed_task.hpp>

#include <boost/test/unit_test.hpp>

#include <map>

namespace weir {

BOOST_AUTO_TEST_SUITE(keyed_stores)

namespace {

using map_model = std::map<std::pair<key_hash, std::string>, std::string>;

map_model contents(keyed_job<keyed_store>& job) {
  map_model all;
  for (const auto& task : job.tasks) {
    for (auto cursor = task->state.scan(); const auto found = cursor.next();) {
      BOOST_REQUIRE(all.emplace(std::pair{found->hash, found->key}, found->value).second);
      if (all.size() % 7 == 0) task->compact();
    }
  }
  return all;
}

void put_numbered(keyed_store& to, std::size_t number) {
  to.put({spread_hash(number), std::to_string(number)}, std::string(100, 'v'));
}

} // namespace

BOOST_AUTO_TEST_CASE(it_agrees_with_a_map_through_spills_crashes_and_rescaling) {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    std::mt19937_64 random{seed};
    keyed_job<keyed_store> job{random};
    map_model model;
    map_model saved;
    const std::size_t keys = std::size_t{2} << random() % 9;
    for (int step = 0; step < 2500; ++step) {
      const std::pair name{spread_hash(random() % 5), std::to_string(random() % keys).substr(1)};
      const state_key key{name.first, name.second};
      keyed_store& store = job.owner(key.hash()).state;
      const auto known = model.find(name);
      bool agrees = true;
      // Phases in which the store grows and phases in which it empties take turns.
      switch (random() % (step / 500 % 2 == 0 ? 4 : 12)) {
      case 0:
        agrees = known == model.end() ? !store.get(key) : store.get(key) == known->second;
        break;
      case 1: {
        const bool is_new = known == model.end();
        agrees = store.put(key, model[name] = random_bytes(random)) == is_new;
        break;
      }
      case 2: {
        std::string& value = model[name];
        value.resize(1 + random() % 40);
        value.back() = store.edit(key, value.size()).back() = 'e';
        break;
      }
      default: agrees = store.erase(key) == (model.erase(name) == 1);
      }
      job.disturb(random, model, saved, [](map_model& all, const std::string& suffix) {
        for (auto& each : all) each.second += suffix;
      });
      if (!agrees || job.size() != model.size()) BOOST_FAIL("seed " << seed << ", step " << step);
    }
    BOOST_REQUIRE_MESSAGE(contents(job) == model, "seed " << seed);

    for (const auto& [name, value] : model)
      job.owner(name.first).state.erase({name.first, name.second});
    job.compact();
    job.take_checkpoint();
    BOOST_TEST(job.store.block_count() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(keys_whose_tags_collide_stay_apart) {
  std::map<std::uint32_t, std::string> by_tag;
  std::string one;
  std::string other;
  for (std::size_t number = 0; other.empty(); ++number) {
    one = std::to_string(number);
    other = std::exchange(by_tag[state_key{0, one}.tag()], one);
  }
  for (const std::size_t block_bytes : {1U, 1000U}) {
    keyed_job<keyed_store> job{0, {.block_bytes = block_bytes}};
    keyed_store& store = job.owner(0).state;
    store.put({0, one}, "one");
    store.put({0, other}, "other");
    job.compact();
    BOOST_CHECK(store.get({0, one}) == "one" && store.get({0, other}) == "other");
  }
}

BOOST_AUTO_TEST_CASE(two_stores_hold_ten_times_the_budget_that_they_share) {
  constexpr std::size_t budget = 256 << 10;
  keyed_job<keyed_store> job{budget, {.block_bytes = 4096}};
  keyed_task<keyed_store>& task = job.owner(0);
  keyed_store second{task.manager, "second", {.block_bytes = 4096}};
  for (std::size_t number = 0; number < 24'000; ++number) {
    put_numbered(number % 3 == 0 ? second : task.state, number);
    if (number % 50 != 0) continue;
    task.compact();
    while (second.compact()) task.finish_step();
  }
  BOOST_TEST(task.manager.total_bytes() > 10 * budget);
  BOOST_TEST(task.peak_heap < budget + budget / 4);
  BOOST_TEST(second.get({spread_hash(3), "3"}).has_value());
}

BOOST_AUTO_TEST_CASE(frequent_checkpoints_cost_what_changed_and_a_restore_writes_nothing) {
  keyed_job<keyed_store> job{1 << 30, {}};
  for (std::size_t number = 0; number < 20'000; ++number) put_numbered(job.owner(0).state, number);
  const std::size_t whole = job.take_checkpoint();
  job.restart(1);
  BOOST_TEST(job.take_checkpoint() < 1000U);

  std::size_t written = 0;
  for (std::size_t number = 0; number < 500; ++number) {
    put_numbered(job.owner(0).state, number);
    job.compact();
    written += job.take_checkpoint();
  }
  BOOST_TEST(written < whole / 4);
  BOOST_TEST(job.store.block_count() < 40U);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
