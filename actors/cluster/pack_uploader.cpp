#include <weir/actors/cluster/pack_uploader.hpp>

#include <weir/actors/control/placement.hpp>
#include <weir/state/stores/mirror/packs.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {

pack_uploader::pack_uploader(mirror_medium& medium, const plan& job, const deploy& order,
                             node_id node, const block_pool& pool)
    : medium_{medium}, job_{job}, tasks_{order.tasks}, pool_{pool},
      job_mark_{order.job_id.substr(0, 8)}, attempt_{order.attempt}, node_{node},
      own_tasks_{slots_on(order.tasks, node).size()}, packs_{order.packs} {
  if (order.restored) restored_ = block_ids_of(*order.restored);
}

bool pack_uploader::is_sink(task_id task) const {
  return std::holds_alternative<sink_spec>(job_.stages()[tasks_.stage_of(task)].spec);
}

std::vector<snapshot_taken> pack_uploader::offer(snapshot_taken taken) {
  const task_id task = taken.from.index;
  const auto [own, is_first] = seen_.try_emplace(task);
  const std::set<block_id>& in_mirror = is_first ? restored_ : own->second.named;
  for (const state_part& part : taken.state.parts) {
    const group kind = is_sink(task) ? group{tasks_.stage_of(task), part.name} : group{};
    for (const block& each : part.blocks) {
      if (!in_mirror.contains(each.id) && outgoing_[kind].emplace(each.id, each).second)
        outgoing_bytes_ += each.bytes.view.size();
    }
  }
  own->second = {taken.id, block_ids_of(taken.state)};

  const auto has_taken_it = [&](const auto& each) { return each.second.latest == taken.id; };
  const bool is_last = seen_.size() == own_tasks_ && std::ranges::all_of(seen_, has_taken_it);
  if (!is_last && own->second.named.empty()) return {std::move(taken)};
  waiting_.push_back(std::move(taken));
  if (is_last) repack();
  return is_last || outgoing_bytes_ >= full_pack_bytes ? flush() : std::vector<snapshot_taken>{};
}

void pack_uploader::repack() {
  restored_.clear();
  std::set<block_id> held;
  for (const auto& [task, state] : seen_) {
    if (!is_sink(task)) held.insert(state.named.begin(), state.named.end());
  }
  const pack_index index{std::move(packs_)};
  packs_ = index.packs_with(held);
  for (const block_id& id : blocks_to_repack(index, held, outgoing_bytes_))
    outgoing_[group{}].emplace(id, pool_.at(id));
}

std::vector<snapshot_taken> pack_uploader::flush() {
  for (const auto& [kind, by_id] : std::exchange(outgoing_, {})) {
    std::vector<block> blocks;
    blocks.reserve(by_id.size());
    for (const auto& entry : by_id) blocks.push_back(entry.second);
    // Attempts count from 1 again after a fresh start, which a late write may outlast.
    const std::string stem = fmt::format("{}-{}-w{}.{}.{}", attempt_, waiting_.back().id, node_,
                                         job_mark_, ++groups_put_);
    pack_list written;
    put_packs(medium_, stem, blocks, written);
    if (kind == group{}) std::ranges::copy(written, std::back_inserter(packs_));
    std::ranges::copy(written, std::back_inserter(waiting_.front().packs));
  }
  outgoing_bytes_ = 0;
  return std::exchange(waiting_, {});
}

} // namespace weir
