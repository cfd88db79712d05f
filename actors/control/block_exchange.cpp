#include <weir/actors/control/block_exchange.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/actors/plan/job_setup.hpp>
#include <weir/state/checkpoints/manifest.hpp>

namespace weir {

block_exchange::block_exchange(dispatcher& actors, checkpoint_store& store, const tuning& limits)
    : actors_{actors}, answer_bytes_{limits.transfer_bytes}, pool_{store,
                                                                   16 * limits.transfer_bytes} {}

void block_exchange::begin_attempt(std::uint32_t attempt, const checkpoint* latest) {
  attempt_ = attempt;
  suppliers_.clear();
  pool_.keep_only({});
  if (latest != nullptr) for_each_block(*latest, [&](const block& each) { pool_.hold(each); });
}

void block_exchange::note_saved(const checkpoint& saved) {
  // The store needs no bytes for what it has. Neither do the sinks: their tasks name a block only
  // until a checkpoint with it is saved, and from then on its ledger has the bytes.
  pool_.keep_only({});
  for_each_block(saved, [&](const block& each) { pool_.hold({.id = each.id}); });
}

void block_exchange::on(snapshot_taken offer) {
  if (offer.from.attempt != attempt_) return;
  const node_id node = offer.from.node;
  supplier& from =
      suppliers_.try_emplace(node, supplier{{actors_, attempt_, 0, node}}).first->second;
  from.offers.push_back(std::move(offer));
  if (from.offers.size() > 1) return;
  from.fetch.begin(block_ids_of(from.offers.front().state), pool_);
  pass_on_complete(from);
}

void block_exchange::on(block_sent arrived) {
  const auto found = suppliers_.find(arrived.from);
  if (arrived.attempt != attempt_ || found == suppliers_.end()) return;
  found->second.fetch.on(std::move(arrived), pool_);
  pass_on_complete(found->second);
}

void block_exchange::pass_on_complete(supplier& from) {
  while (!from.offers.empty() && from.fetch.done()) {
    pool_.spill_overflow();
    pool_.fill(from.offers.front().state);
    actors_.send(coordinator_address, std::move(from.offers.front()));
    from.offers.pop_front();
    if (!from.offers.empty()) from.fetch.begin(block_ids_of(from.offers.front().state), pool_);
  }
}

void block_exchange::on(const blocks_wanted& request) {
  if (request.attempt == attempt_) answer_request(actors_, 0, request, pool_, answer_bytes_);
}

std::shared_ptr<const checkpoint> share_of(const checkpoint* whole, const plan& job,
                                           const layout& tasks, node_id node) {
  if (whole == nullptr) return nullptr;
  auto share = std::make_shared<checkpoint>(checkpoint{whole->id, whole->taken_at});
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    const stage_state* stored = stored_state_of(whole, job.stages()[index]);
    if (stored == nullptr) continue;
    std::vector<snapshot>& snapshots = share->stages.emplace_back(*stored).snapshots;
    const std::size_t instances = tasks.instances(index);
    const auto runs_here = [&](std::size_t instance) {
      return tasks.node_of(tasks.task(index, instance)) == node;
    };
    std::vector<char> has_keys(snapshots.size());
    for (std::size_t group = 0; stored->stateful && group < key_groups; ++group) {
      if (runs_here(owner_of_group(group, instances)))
        has_keys.at(owner_of_group(group, snapshots.size())) = 1;
    }
    for (std::size_t earlier = 0; earlier < snapshots.size(); ++earlier) {
      for (state_part& part : snapshots[earlier].parts) {
        const bool needed =
            part.name == in_flight_part ? runs_here(earlier % instances) : has_keys[earlier] != 0;
        if (!needed) part.blocks.clear();
      }
    }
  }
  return share;
}

} // namespace weir
