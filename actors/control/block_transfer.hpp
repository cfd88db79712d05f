#pragma once

// Blocks move between stores by request. The side that lacks them asks for one bounded answer at a
// time, so its disk sets the pace, and nothing piles up in front of heartbeats or rows.

#include <weir/actors/messaging/dispatcher.hpp>

#include <deque>
#include <map>
#include <set>

namespace weir {

/// The blocks that a store's actor has at hand.
class block_pool {
public:
  block_pool(checkpoint_store& store, std::size_t heap_budget)
      : store_{&store}, heap_budget_{heap_budget} {}

  [[nodiscard]] bool has(const block_id& id) const { return blocks_.contains(id); }
  [[nodiscard]] const block& at(const block_id& id) const;

  /// Gives every block of `state` its bytes.
  void fill(snapshot& state) const;

  /// Keeps a block that something else accounts for.
  void hold(const block& known) { blocks_.insert_or_assign(known.id, known); }

  /// Keeps a block from the network: on the heap within the budget, and else in the store.
  void receive(block arrived);

  /// Stores what is over the budget. Call it before handing received blocks on.
  void spill_overflow();

  void set_heap_budget(std::size_t bytes) { heap_budget_ = bytes; }

  /// Also gives received blocks the whole budget again.
  void keep_only(const std::set<block_id>& ids);

private:
  checkpoint_store* store_;
  std::size_t heap_budget_;
  std::map<block_id, block> blocks_;
  std::size_t received_bytes_ = 0;
  std::vector<block> overflow_;
  std::size_t overflow_bytes_ = 0;
};

/// Gets blocks from the store of another node.
class block_fetch {
public:
  block_fetch(dispatcher& actors, std::uint32_t attempt, node_id self, node_id from)
      : actors_{&actors}, attempt_{attempt}, self_{self}, from_{from} {}

  /// Asks for those of `ids` that the pool lacks. Requires `done`.
  void begin(const std::set<block_id>& ids, const block_pool& pool);

  void on(block_sent arrived, block_pool& pool);
  [[nodiscard]] bool done() const { return lacking_.empty(); }

private:
  void ask();

  dispatcher* actors_;
  std::uint32_t attempt_;
  node_id self_;
  node_id from_;
  std::deque<block_id> lacking_;
};

/// Sends the first of the wanted blocks, about `most_bytes` of them.
void answer_request(dispatcher& actors, node_id self, const blocks_wanted& request,
                    const block_pool& pool, std::size_t most_bytes);

std::set<block_id> block_ids_of(const snapshot& state);
std::set<block_id> block_ids_of(const checkpoint& state);

} // namespace weir
