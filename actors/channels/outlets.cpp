#include <weir/actors/channels/outlets.hpp>

#include <weir/serialization/rows/key_hashing.hpp>

#include <algorithm>

namespace weir {
namespace {

/// What a frame costs apart from its rows, so that credit also bounds frames that have none.
constexpr std::uint64_t frame_overhead = 256;

/// Calls `take(receiver, record, hash)` for each receiver that a record goes to.
template <class Take>
void deal(const batch& rows, routing kind, std::span<const std::size_t> key, std::size_t receivers,
          Take take) {
  for (const record& each : rows.records) {
    if (kind == routing::direct) {
      const auto receiver = static_cast<std::size_t>(each.row()[key[0]].integer());
      WEIR_ASSERT(receiver < receivers);
      take(receiver, each, each.hash);
    } else if (each.count == 0) [[unlikely]] {
      for (std::size_t receiver = 0; receiver < receivers; ++receiver)
        take(receiver, each, each.hash);
    } else {
      const key_hash hash = hash_key_inline(each.row(), key);
      take(owner_of(hash, receivers), each, hash);
    }
  }
}

} // namespace

outlets::outlets(const task_place& place)
    : actors_{*place.actors}, limits_{place.limits()}, instance_{static_cast<std::uint32_t>(
                                                           place.instance)} {
  const std::vector<stage>& stages = place.job().stages();
  for (std::size_t stage = place.stage_index + 1; stage < stages.size(); ++stage) {
    for (std::size_t input = 0; input < stages[stage].inputs.size(); ++input) {
      if (stages[stage].inputs[input].from.stage == place.stage_index) connect(place, stage, input);
    }
  }
}

void outlets::connect(const task_place& place, std::size_t stage, std::size_t input) {
  const weir::stage& receiver = place.job().stages()[stage];
  const wiring wires = wiring_of(place.job(), *place.tasks, stage, input);
  route added{.port = receiver.inputs[input].from.port,
              .kind = wires.route,
              .key = receiver.inputs[input].key,
              .first = channels_.size(),
              .turn = place.instance};
  for (std::size_t instance = 0; instance < wires.receivers; ++instance) {
    if (!wires.connects(place.instance, instance)) continue;
    channels_.push_back({.to = consumer_address{place.address_of(stage, instance)},
                         .input = static_cast<std::uint32_t>(input),
                         .wants_frontier = !std::holds_alternative<sink_spec>(receiver.spec),
                         .unaligned = place.tasks->unaligned(stage)});
  }
  added.count = channels_.size() - added.first;
  for (std::size_t index = added.first; index < channels_.size(); ++index) {
    channels_[index].credit = channels_[index].allowance =
        static_cast<std::int64_t>(credit_of_channel(limits_, added.count));
  }
  routes_.push_back(std::move(added));
}

void outlets::send(std::size_t port, batch rows) {
  if (rows.records.empty()) return;
  const auto whole = std::make_shared<const batch>(std::move(rows));
  for (route& along : routes_) {
    if (along.port != port) continue;
    switch (along.kind) {
    case routing::by_key:
    case routing::direct: along.is_wide() ? gather(along, *whole) : split(along, *whole); break;
    case routing::shuffle: enqueue(along.first + along.turn++ % along.count, whole, 1); break;
    case routing::broadcast:
      for (std::size_t index = 0; index < along.count; ++index)
        enqueue(along.first + index, whole, 1);
      break;
    case routing::spread:
    case routing::forward:
    case routing::global: enqueue(along.first, whole, 1); break;
    }
  }
}

[[gnu::flatten]] void outlets::split(const route& along, const batch& rows) {
  std::vector<std::vector<record>> shares(along.count);
  const std::size_t even = rows.records.size() / along.count;
  for (auto& share : shares) share.reserve(even + even / 8);
  deal(rows, along.kind, along.key, along.count,
       [&](std::size_t receiver, const record& each, key_hash hash) {
         shares[receiver].emplace_back(each).hash = hash;
       });
  for (std::size_t index = 0; index < along.count; ++index) {
    if (shares[index].empty()) continue;
    auto share = std::make_shared<const batch>(batch{std::move(shares[index]), rows.storage});
    enqueue(along.first + index, std::move(share), along.count);
  }
}

[[gnu::flatten]] void outlets::gather(route& along, const batch& rows) {
  along.gathered.resize(along.count);
  bool has_full_share = false;
  deal(rows, along.kind, along.key, along.count,
       [&](std::size_t receiver, const record& each, key_hash hash) {
         gathering& share = along.gathered[receiver];
         share.rows.add(each);
         share.hashes.push_back(hash);
         along.gathered_bytes += sizeof(record) + each.size;
         has_full_share |= share.hashes.size() >= limits_.batch_rows;
       });
  if (has_full_share || along.gathered_bytes >= limits_.credit_bytes / 2) release(along);
}

/// Queues what the edge has gathered, and behind it the frontier, which must not overtake that.
void outlets::release(route& along) {
  for (std::size_t index = 0; index < along.gathered.size(); ++index) {
    gathering& share = along.gathered[index];
    if (share.rows.empty()) continue;
    batch rows = share.rows.take();
    for (std::size_t row = 0; row < rows.records.size(); ++row)
      rows.records[row].hash = share.hashes[row];
    share.hashes.clear();
    enqueue(along.first + index, std::make_shared<const batch>(std::move(rows)), 1);
  }
  along.gathered_bytes = along.turns_waited = 0;
  for (channel& each : std::span{channels_}.subspan(along.first, along.count)) {
    if (each.wants_frontier && each.told != reached_) open_frame(each);
  }
}

void outlets::enqueue(std::size_t index, batch_ptr rows, std::size_t sharers) {
  // However few its rows, a share keeps all the bytes alive, so each pays an equal part of them.
  const std::uint64_t cost =
      rows->records.size() * sizeof(record) + rows->storage.view.size() / sharers;
  channels_[index].queue.push_back({.cost = cost, .rows = std::move(rows), .reached = reached_});
  channels_[index].told = reached_;
  ++queued_batches_;
}

/// The frame at the end of the queue, unless a barrier closes it, with the present frontier.
frame& outlets::open_frame(channel& on) {
  if (on.queue.empty() || on.queue.back().cut) on.queue.emplace_back();
  on.told = on.queue.back().reached = reached_;
  return on.queue.back();
}

void outlets::advance(frontier reached) {
  reached_ = {std::max(reached.watermark, reached_.watermark), reached.loaded || reached_.loaded};
}

void outlets::send_barrier(barrier cut) {
  for (route& along : routes_) release(along);
  for (std::uint32_t index = 0; index < channels_.size(); ++index) {
    channel& on = channels_[index];
    open_frame(on).cut = cut;
    if (!on.unaligned || cut.last) continue;
    while (!on.queue.empty()) send_next(index);
    if (on.credit <= 0 && !std::exchange(on.overdrawn, true)) ++overdrawn_channels_;
  }
}

bool outlets::may_overdraw() const {
  return std::all_of(channels_.begin(), channels_.end(), [](const channel& each) {
    std::int64_t balance = each.credit;
    for (const frame& waiting : each.queue)
      balance -= static_cast<std::int64_t>(waiting.cost + frame_overhead);
    return balance > -each.allowance;
  });
}

void outlets::send_next(std::uint32_t index) {
  channel& on = channels_[index];
  frame& next = on.queue.front();
  next.input = on.input;
  next.sender = instance_;
  next.outlet = index;
  next.sequence = on.sequence++;
  // An overtaking barrier takes no room in the receiver's queue. If it cost credit, checkpoints
  // that follow each other closely could keep the rows from ever having any.
  const bool only_overtakes = on.unaligned && next.cut && !next.cut->last && !next.rows;
  if (!only_overtakes) next.cost += frame_overhead;
  on.credit -= static_cast<std::int64_t>(next.cost);
  queued_batches_ -= next.rows ? 1 : 0;
  actors_.send(on.to, std::move(next));
  on.queue.pop_front();
}

void outlets::send_within_credit(std::uint32_t index) {
  channel& on = channels_[index];
  if (on.credit > 0 && std::exchange(on.overdrawn, false)) --overdrawn_channels_;
  while (!on.queue.empty() && on.credit > 0) send_next(index);
}

void outlets::send_within_credit() {
  for (std::uint32_t index = 0; index < channels_.size(); ++index) send_within_credit(index);
  note_blocked();
}

void outlets::note_blocked() {
  if (blocked() == blocked_since_.has_value()) return;
  blocked_before_ = blocked_time();
  blocked_since_ = blocked() ? std::optional{actors_.uptime()} : std::nullopt;
}

void outlets::dispatch() {
  for (route& along : routes_) release(along);
  send_within_credit();
}

void outlets::dispatch_full() {
  for (route& along : routes_) {
    if (!along.is_wide() || ++along.turns_waited >= along.count) release(along);
  }
  send_within_credit();
}

void outlets::on_credit(credit returned) {
  channels_.at(returned.outlet).credit += static_cast<std::int64_t>(returned.bytes);
  send_within_credit(returned.outlet);
  note_blocked();
}

std::vector<node_id> outlets::nodes_behind(std::size_t port) const {
  std::vector<node_id> nodes;
  const auto along = std::ranges::find(routes_, port, &route::port);
  for (std::size_t index = 0; along != routes_.end() && index < along->count; ++index)
    nodes.push_back(channels_[along->first + index].to.node);
  return nodes;
}

duration outlets::blocked_time() const {
  return blocked_since_ ? blocked_before_ + actors_.uptime() - *blocked_since_ : blocked_before_;
}

} // namespace weir
