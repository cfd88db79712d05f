#pragma once

#include <weir/state/blocks/block_manager.hpp>
#include <weir/state/keyed/keyed_options.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace weir {

/// What a host does for an operator that has one structure of keyed state.
template <class State>
struct keyed_task {
  keyed_task(memory_store& shared, block_id first, std::size_t budget, keyed_options options)
      : store{&shared}, manager{first, budget}, state{manager, "state", options} {}

  void finish_step() {
    peak_heap = std::max(peak_heap, manager.heap_bytes());
    for (auto round = manager.begin_spill(); !round.empty(); round = manager.begin_spill()) {
      manager.finish_spill(store->spill(round));
    }
  }

  void compact() {
    while (state.compact()) finish_step();
    finish_step();
  }

  memory_store* store;
  block_manager manager;
  State state;
  std::size_t peak_heap = 0;
};

/// The instances of one operator, through checkpoints, crashes and rescaling.
template <class State>
class keyed_job {
public:
  keyed_job(std::size_t budget, keyed_options options) : budget_{budget}, options_{options} {
    restart(1);
  }

  /// With a budget and block size between tiny and ample, and at times a filter that is no help.
  explicit keyed_job(std::mt19937_64& random)
      : keyed_job{
            std::size_t{1} << random() % 21,
            {.block_bytes = std::size_t{16} << random() % 9, .filter_bits = random() % 3 * 6}} {}

  keyed_task<State>& owner(key_hash hash) { return *tasks[owner_of(hash, tasks.size())]; }

  [[nodiscard]] std::size_t size() const {
    std::size_t sum = 0;
    for (const auto& task : tasks) sum += task->state.size();
    return sum;
  }

  void compact() {
    for (const auto& task : tasks) task->compact();
  }

  /// Returns the bytes written.
  std::size_t take_checkpoint() {
    checkpoint next{.id = 1, .stages = {{.name = "operator"}}};
    for (const auto& task : tasks) task->state.save(next.stages[0].snapshots.emplace_back());
    return store.save(next);
  }

  /// From the latest checkpoint, with `suffix` added to every value.
  void restart(std::size_t instances, const std::string& suffix = {}) {
    tasks.clear();
    ++attempt_;
    const std::shared_ptr<const checkpoint> latest = store.latest();
    for (std::uint32_t index = 0; index < instances; ++index) {
      tasks.push_back(std::make_unique<keyed_task<State>>(store, block_id{attempt_, index, 0},
                                                          budget_, options_));
      if (!latest) continue;
      const std::vector<snapshot>& saved = latest->stages[0].snapshots;
      keyed_restore from;
      if (saved.size() == instances) {
        from.snapshots = {&saved[index]};
      } else {
        for (const snapshot& each : saved) from.snapshots.push_back(&each);
        from.keeps = [=](key_hash hash) { return owner_of(hash, instances) == index; };
      }
      if (!suffix.empty()) {
        from.rewrite = [&](std::string_view, std::string_view value, byte_buffer& to) {
          to.append(value);
          to.append(suffix);
        };
      }
      tasks.back()->state.restore(std::move(from));
      tasks.back()->compact();
    }
  }

  /// Now and then compacts, takes a checkpoint, or crashes and rolls `model` back with the job.
  template <class Model, class AddSuffix>
  void disturb(std::mt19937_64& random, Model& model, Model& saved, AddSuffix add_suffix) {
    const std::uint64_t choice = random() % 600;
    if (choice < 60) compact();
    if (choice > 580) {
      take_checkpoint();
      saved = model;
    } else if (choice > 577) {
      const std::string suffix = random() % 4 == 0 ? "+" : "";
      restart(random() % 2 == 0 ? tasks.size() : 1 + random() % 4, suffix);
      model = saved;
      add_suffix(model, suffix);
    }
  }

  memory_store store;
  std::vector<std::unique_ptr<keyed_task<State>>> tasks;

private:
  std::size_t budget_;
  keyed_options options_;
  std::uint32_t attempt_ = 0;
};

/// Mostly short, at times empty or long, and with zero and high bytes.
inline std::string random_bytes(std::mt19937_64& random) {
  std::string bytes(random() % (random() % 16 == 0 ? 300 : 12), '\0');
  for (char& each : bytes) each = static_cast<char>(random() % 4 * 85);
  return bytes;
}

constexpr key_hash spread_hash(std::uint64_t number) {
  return static_cast<key_hash>(number * 0x9e3779b9U);
}

} // namespace weir
