#include <weir/actors/channels/inlets.hpp>

#include <weir/serialization/wire/columns.hpp>

#include <algorithm>

namespace weir {
namespace {

std::size_t channels_of(std::size_t sender, const wiring& wires) {
  if (wires.route != routing::forward) return wires.receivers;
  if (wires.senders >= wires.receivers) return 1;
  return (wires.receivers - sender - 1) / wires.senders + 1;
}

} // namespace

inlets::inlets(const task_place& place, block_manager& blocks, const checkpoint* restored)
    : actors_{*place.actors}, blocks_{blocks}, unaligned_{
                                                   place.tasks->unaligned(place.stage_index)} {
  const std::vector<edge>& inputs = place.own_stage().inputs;
  for (std::uint32_t input = 0; input < inputs.size(); ++input) {
    const wiring wires = wiring_of(place.job(), *place.tasks, place.stage_index, input);
    senders_.emplace_back(wires.senders);
    stragglers_.emplace_back();
    for (std::size_t sender = 0; sender < wires.senders; ++sender) {
      if (!wires.connects(sender, place.instance)) continue;
      channels_.push_back(
          {.from = producer_address{place.address_of(inputs[input].from.stage, sender)},
           .input = input,
           .worth_returning = credit_of_channel(place.limits(), channels_of(sender, wires)) / 4});
      ++stragglers_.back().not_loaded;
    }
  }
  for (channel& each : channels_)
    senders_[each.input][place.tasks->instance_of(each.from.index)] = &each;
  frontiers_.resize(inputs.size());
  for (replayed_batch& each : batches_to_replay(place, restored)) {
    queued& entry = replay_.queue.emplace_back();
    entry.contents.input = each.input;
    entry.contents.rows = std::move(each.rows);
    if (each.stored) entry.sealed = blocks.adopt(*each.stored);
  }
}

void inlets::accept(frame arrived) {
  channel* on = senders_.at(arrived.input).at(arrived.sender);
  WEIR_ASSERT(on != nullptr);
  if (arrived.sequence != on->sequence++) {
    throw error{errc::unavailable, "rows were lost on the way from another node"};
  }
  const bool overtakes = unaligned_ && arrived.cut && !arrived.cut->last;
  const std::optional<barrier> cut = overtakes ? std::exchange(arrived.cut, {}) : std::nullopt;
  if (cut && !arrived.rows && !on->queue.empty()) {
    // Otherwise every checkpoint would lengthen the queue of a task that is stuck.
    on->queue.back().contents.reached = arrived.reached;
    on->queue.back().contents.cost += arrived.cost;
  } else {
    on->queue.push_back({arrivals_++, std::move(arrived), on->newest_barrier});
    if (on->queue.size() == 1) offer(*on);
    for (recording& open : recordings_) add_to(open, on->queue.back());
  }
  if (cut) overtake(*on, *cut);
}

void inlets::offer(channel& which) {
  if (!which.at_barrier && !which.queue.empty())
    ready_.emplace(which.queue.front().arrival, &which);
}

void inlets::overtake(channel& on, barrier cut) {
  on.newest_barrier = cut.id;
  if (cut.id <= newest_barrier_) return;
  newest_barrier_ = cut.id;
  overtaking_.push_back(cut);
}

std::optional<barrier> inlets::overtaking() const {
  return overtaking_.empty() ? std::nullopt : std::optional{overtaking_.front()};
}

void inlets::record(task_snapshot taken, std::size_t rows_done) {
  WEIR_ASSERT(!overtaking_.empty() && overtaking_.front().id == taken.id);
  overtaking_.pop_front();
  recording& open = recordings_.emplace_back(recording{std::move(taken)});
  const auto add_queue = [&](channel& from) {
    for (queued& entry : from.queue) {
      if (rows_done == 0 || &from != current_ || &entry != &from.queue.front()) {
        add_to(open, entry);
        continue;
      }
      const auto rest = std::span{entry.contents.rows->records}.subspan(rows_done);
      open.rows.add(entry.contents.input, *blocks_.seal(encode_batch(rest)), rest.size());
    }
  };
  add_queue(replay_);
  for (channel& each : channels_) add_queue(each);
}

void inlets::add_to(recording& open, queued& entry) {
  const batch_ptr& rows = entry.contents.rows;
  if ((!rows && !entry.sealed) || entry.follows >= open.taken.id) return;
  if (!entry.sealed) entry.sealed = blocks_.seal(encode_batch(rows->records));
  open.rows.add(entry.contents.input, *entry.sealed,
                rows ? rows->records.size() : decode_batch(entry.sealed->bytes).records.size());
}

std::optional<task_snapshot> inlets::take_recorded() {
  if (recordings_.empty()) return std::nullopt;
  for (const channel& each : channels_) {
    if (each.newest_barrier < recordings_.front().taken.id) return std::nullopt;
  }
  recording done = std::move(recordings_.front());
  recordings_.pop_front();
  done.taken.state.parts.push_back(std::move(done.rows).finish());
  return std::move(done.taken);
}

const frame* inlets::next() {
  if (!replay_.queue.empty()) {
    current_ = &replay_;
    queued& first = replay_.queue.front();
    if (!first.contents.rows)
      first.contents.rows = std::make_shared<const batch>(decode_batch(first.sealed->bytes));
  }
  if (current_ == nullptr && !ready_.empty()) {
    current_ = ready_.top().second;
    ready_.pop();
  }
  return current_ == nullptr ? nullptr : &current_->queue.front().contents;
}

bool inlets::finish() {
  channel& on = *std::exchange(current_, nullptr);
  const frame done = std::move(on.queue.front().contents);
  on.queue.pop_front();
  if (&on == &replay_) return false;
  on.owed += done.cost;
  if (on.owed >= on.worth_returning)
    actors_.send(on.from, credit{.outlet = done.outlet, .bytes = std::exchange(on.owed, 0)});
  if (done.cut) {
    // Every channel carries every barrier, in order, so only one can be aligning.
    WEIR_ASSERT(channels_at_barrier_ == 0 || aligning_.id == done.cut->id);
    aligning_ = *done.cut;
    on.at_barrier = true;
    ++channels_at_barrier_;
  }
  offer(on);
  return merge_frontier(on, done.reached);
}

bool inlets::merge_frontier(channel& on, frontier reached) {
  const frontier was = std::exchange(on.reached, reached);
  if (was == reached) return false;
  stragglers& behind = stragglers_[on.input];
  frontier least = frontiers_[on.input];
  if (reached.loaded && !was.loaded) least.loaded = --behind.not_loaded == 0;
  if (behind.slowest == nullptr || behind.slowest == &on) {
    behind.slowest = &on;
    for (const channel* each : senders_[on.input]) {
      if (each != nullptr && each->reached.watermark <= behind.slowest->reached.watermark)
        behind.slowest = each;
    }
    least.watermark = std::max(least.watermark, behind.slowest->reached.watermark);
  }
  return std::exchange(frontiers_[on.input], least) != least;
}

std::optional<barrier> inlets::take_aligned() {
  if (channels_at_barrier_ < channels_.size()) return std::nullopt;
  channels_at_barrier_ = 0;
  for (channel& each : channels_) {
    each.at_barrier = false;
    offer(each);
  }
  return aligning_;
}

} // namespace weir
