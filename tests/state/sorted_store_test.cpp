#include <weir/state/keyed/sorted_store.hpp>
#include <weir/tests/state/keyed_task.hpp>

#include <boost/test/unit_test.hpp>

#include <map>

namespace weir {

BOOST_AUTO_TEST_SUITE(sorted_stores)

namespace {

using entry_model = std::map<std::string, std::string>;
using tree_model = std::map<std::string, entry_model>;

std::string subkey_at(std::int64_t nanos) {
  byte_buffer bytes;
  append_sortable(bytes, from_nanos(nanos));
  return std::string{bytes.view()};
}

bool is_entry(const std::optional<sorted_entry>& found, const entry_model& model,
              entry_model::const_iterator expected) {
  if (expected == model.end()) return !found;
  return found && found->subkey == expected->first && found->value == expected->second;
}

bool reads_agree(sorted_store& store, const state_key& key, const entry_model& model,
                 const std::string& subkey) {
  const auto previous = [&](auto each) { return each == model.begin() ? model.end() : --each; };
  const auto exact = model.find(subkey);
  return (exact == model.end() ? !store.get(key, subkey)
                               : store.get(key, subkey) == exact->second) &&
         is_entry(store.first(key), model, model.begin()) &&
         is_entry(store.last(key), model, previous(model.end())) &&
         is_entry(store.at_or_after(key, subkey), model, model.lower_bound(subkey)) &&
         is_entry(store.after(key, subkey), model, model.upper_bound(subkey)) &&
         is_entry(store.at_or_before(key, subkey), model, previous(model.upper_bound(subkey))) &&
         is_entry(store.before(key, subkey), model, previous(model.lower_bound(subkey))) &&
         store.count(key) == model.size();
}

bool scan_agrees(keyed_task<sorted_store>& task, const state_key& key, const entry_model& model,
                 const std::string& from) {
  sorted_store::cursor cursor{task.state};
  cursor.seek(key, from);
  for (auto expected = model.lower_bound(from); expected != model.end(); ++expected) {
    const std::optional<sorted_entry> found = cursor.next();
    if (expected->second.size() == 3) task.compact();
    if (!is_entry(found, model, expected)) return false;
  }
  return !cursor.next() && !cursor.next();
}

} // namespace

BOOST_AUTO_TEST_CASE(it_agrees_with_nested_maps_through_spills_crashes_and_rescaling) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random{seed};
    keyed_job<sorted_store> job{random};
    tree_model model;
    tree_model saved;
    const auto key_of = [](const std::string& name) {
      return state_key{spread_hash(name.size() / 2), name};
    };
    for (int step = 0; step < 2000; ++step) {
      const std::string name(random() % 2 == 0 ? 0 : random() % 6, '\0');
      const state_key key = key_of(name);
      const std::string subkey = seed % 2 == 0
                                     ? random_bytes(random)
                                     : subkey_at(step / 4 - static_cast<int>(random() % 200));
      sorted_store& store = job.owner(key.hash()).state;
      entry_model& entries = model[name];
      const std::size_t before = entries.size();
      bool agrees = true;
      if (const std::uint64_t choice = random() % 400; choice < 220) {
        agrees = store.put(key, subkey, entries[subkey] = random_bytes(random)) ==
                 (entries.size() > before);
      } else if (choice < 280) {
        const auto near = entries.lower_bound(subkey);
        const std::string victim = near == entries.end() || choice < 230 ? subkey : near->first;
        agrees = store.erase(key, victim) == (entries.erase(victim) == 1);
      } else if (choice < 390) {
        agrees = reads_agree(store, key, entries, subkey);
      } else if (choice < 397) {
        agrees = scan_agrees(job.owner(key.hash()), key, entries, subkey);
      } else if (const auto kept = store.at_or_after(key, subkey)) {
        entries.erase(entries.begin(), entries.lower_bound(subkey));
        agrees = store.erase_before(key, kept->subkey) == before - entries.size();
      }
      job.disturb(random, model, saved, [](tree_model& all, const std::string& suffix) {
        for (auto& tree : all) {
          for (auto& each : tree.second) each.second += suffix;
        }
      });
      std::size_t size = 0;
      for (const auto& tree : model) size += tree.second.size();
      if (!agrees || job.size() != size) BOOST_FAIL("seed " << seed << ", step " << step);
    }

    for (const auto& [name, entries] : model) {
      const state_key key = key_of(name);
      BOOST_REQUIRE(scan_agrees(job.owner(key.hash()), key, entries, {}));
      BOOST_REQUIRE(job.owner(key.hash()).state.erase_all(key) == entries.size());
    }
    job.compact();
    job.take_checkpoint();
    BOOST_TEST(job.store.block_count() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(a_change_to_a_hot_key_costs_a_few_nodes) {
  keyed_job<sorted_store> job{1 << 30, {}};
  sorted_store& versions = job.owner(0).state;
  const state_key hot{0, "hot"};
  for (std::int64_t time = 10'000; time > -10'000; --time) {
    versions.put(hot, subkey_at(time * 10), "old");
  }
  BOOST_TEST(job.take_checkpoint() > 200'000U);
  versions.put(hot, subkey_at(-15), "new");
  BOOST_TEST(job.take_checkpoint() < 5000U);
  const sorted_entry in_force = versions.at_or_before(hot, subkey_at(-11)).value();
  BOOST_CHECK(in_force.value == "new" &&
              load_sortable_time(in_force.subkey.data()) == from_nanos(-15));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
