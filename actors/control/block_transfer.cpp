#include <weir/actors/control/block_transfer.hpp>

#include <weir/state/checkpoints/manifest.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t most_ids_per_request = 1024;

/// Each write to the store waits for the disk, so it takes many blocks.
constexpr std::size_t overflow_round_bytes = std::size_t{32} << 20;

} // namespace

const block& block_pool::at(const block_id& id) const {
  const auto found = blocks_.find(id);
  WEIR_ASSERT(found != blocks_.end());
  return found->second;
}

void block_pool::fill(snapshot& state) const {
  for (state_part& part : state.parts) {
    for (block& named : part.blocks) named = at(named.id);
  }
}

void block_pool::receive(block arrived) {
  hold(arrived);
  received_bytes_ += arrived.bytes.view.size();
  if (received_bytes_ <= heap_budget_) return;
  overflow_bytes_ += arrived.bytes.view.size();
  overflow_.push_back(std::move(arrived));
  if (overflow_bytes_ >= overflow_round_bytes) spill_overflow();
}

void block_pool::spill_overflow() {
  if (overflow_.empty()) return;
  overflow_bytes_ = 0;
  for (const block& twin : store_->spill(std::exchange(overflow_, {}))) hold(twin);
}

void block_pool::keep_only(const std::set<block_id>& ids) {
  std::erase_if(blocks_, [&](const auto& each) { return !ids.contains(each.first); });
  overflow_.clear();
  received_bytes_ = overflow_bytes_ = 0;
}

void block_fetch::begin(const std::set<block_id>& ids, const block_pool& pool) {
  WEIR_ASSERT(done());
  for (const block_id& id : ids) {
    if (!pool.has(id)) lacking_.push_back(id);
  }
  ask();
}

void block_fetch::on(block_sent arrived, block_pool& pool) {
  WEIR_ASSERT(!done() && arrived.contents.id == lacking_.front());
  pool.receive(std::move(arrived.contents));
  lacking_.pop_front();
  if (arrived.ends_answer) ask();
}

void block_fetch::ask() {
  if (done()) return;
  const auto count = static_cast<std::ptrdiff_t>(std::min(lacking_.size(), most_ids_per_request));
  actors_->send(store_address(from_),
                blocks_wanted{attempt_, self_, {lacking_.begin(), lacking_.begin() + count}});
}

void answer_request(dispatcher& actors, node_id self, const blocks_wanted& request,
                    const block_pool& pool, std::size_t most_bytes) {
  std::size_t bytes = 0;
  for (const block_id& id : request.ids) {
    const block& wanted = pool.at(id);
    bytes += wanted.bytes.view.size();
    const bool last = bytes >= most_bytes || id == request.ids.back();
    actors.send(store_address(request.from), block_sent{request.attempt, self, wanted, last});
    if (last) return;
  }
}

std::set<block_id> block_ids_of(const snapshot& state) {
  std::set<block_id> ids;
  for (const state_part& part : state.parts) {
    for (const block& named : part.blocks) ids.insert(named.id);
  }
  return ids;
}

std::set<block_id> block_ids_of(const checkpoint& state) {
  std::set<block_id> ids;
  for_each_block(state, [&](const block& named) { ids.insert(named.id); });
  return ids;
}

} // namespace weir
