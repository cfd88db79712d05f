#include <weir/actors/control/sink_ledger.hpp>

#include <weir/actors/control/block_transfer.hpp>
#include <weir/actors/control/placement.hpp>
#include <weir/serialization/wire/columns.hpp>
#include <weir/state/checkpoints/manifest.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weir {
namespace {

/// Every checkpoint lists the pending blocks, so their number has a bound as well as their bytes.
constexpr std::size_t most_pending_blocks = 32'768;

} // namespace

sink_ledger::sink_ledger(dispatcher& actors, const job_setup& setup, std::size_t stage,
                         const attempt_begun& attempt, bool beside_tasks, stage_status& shown)
    : actors_{actors}, setup_{setup}, stage_{stage}, job_{attempt.job}, shown_{shown},
      connector_{*std::get<sink_spec>(setup.job.stages()[stage].spec).connector},
      columns_{setup.job.stream(setup.job.stages()[stage].inputs[0].from).columns},
      words_{setup.job, stage}, rejected_source_{rejected_source_of(setup.job, stage)},
      has_writers_{connector_.has_writers()},
      is_only_sink_{std::ranges::count(setup.job.stages(), "sink", &weir::stage::type) == 1},
      beside_tasks_{beside_tasks}, packs_{attempt.packs}, state_{sink_state::read(
                                                              attempt.restored.get(), setup.job,
                                                              stage)} {
  // What a writer stages must be in the first transaction, also if the sink had none before.
  while (state_.pending.size() > 1 && state_.pending.back().pieces.empty())
    state_.pending.pop_back();
  close_first();
  if (!beside_tasks_) send_order();
  show();
}

void sink_ledger::start(const layout& tasks) {
  if (!beside_tasks_) return;
  committer_node_ = committer_node(setup_.job, tasks, stage_);
  send_order();
}

batch_ptr sink_ledger::take_rejected() {
  // They are in the stream from now on, whichever checkpoint comes to be the next durable one.
  for (const block& each : std::exchange(state_.rejected.blocks, {})) {
    const batch rows = decode_batch(each.bytes);
    for (const record& row : rows.records) rejected_rows_.add(row);
  }
  std::ranges::copy(std::exchange(found_, {}), std::back_inserter(sent_));
  return rejected_rows_.empty() ? nullptr : std::make_shared<batch>(rejected_rows_.take());
}

bool sink_ledger::absorb(checkpoint& gathered, std::vector<block>& to_map) {
  stage_state& own = gathered.stages[stage_];
  sink_state added = sink_state::read(own, gathered.id);
  state_.rejected.rows += added.rejected.rows + sent_.size();
  std::ranges::remove_copy_if(added.rejected.blocks, std::back_inserter(to_map), has_bytes);
  std::ranges::move(added.rejected.blocks, std::back_inserter(state_.rejected.blocks));
  if (!sent_.empty()) {
    std::vector<std::uint64_t>& skipped = state_.pending.front().skipped;
    std::ranges::copy(std::exchange(sent_, {}), std::back_inserter(skipped));
    std::ranges::sort(skipped);
  }
  rejections_recorded_ = found_.empty();

  // A sink that has fallen behind catches up in few large transactions.
  if (!last_is_open_ || weight_of(state_.pending.back()) >= setup_.limits.pending_sink_bytes)
    state_.pending.push_back({.columns = columns_});
  last_is_open_ = true;
  pending_transaction& last = state_.pending.back();
  last.id = gathered.id;
  const bool has_staged = has_writers_ && added.pending.front().rows() > 0;
  for (output_piece& piece : added.pending.front().pieces) {
    std::ranges::copy_if(piece.blocks, std::back_inserter(to_map), [&](const block& each) {
      return has_bytes(each) ? state_.pending.size() > 1 : !beside_tasks_;
    });
    last.pieces.push_back(std::move(piece));
  }
  recorded_first_ = state_.pending.front().id;
  state_.write(own);
  return has_staged;
}

void sink_ledger::on(const checkpoint_saved& news) {
  std::map<block_id, const block*> twins;
  for (const block& each : news.mapped) twins[each.id] = &each;
  const auto swap_in = [&](std::vector<block>& blocks) {
    for (block& each : blocks) {
      if (const auto twin = twins.find(each.id); twin != twins.end()) each = *twin->second;
    }
  };
  for (output_piece& piece : state_.pending.back().pieces) swap_in(piece.blocks);
  swap_in(state_.rejected.blocks);
  packs_ = news.packs;
  if (!committing_ && rejections_recorded_ && state_.pending.front().id == recorded_first_) {
    close_first();
    send_order();
  }
  show();
}

void sink_ledger::close_first() {
  last_is_open_ = last_is_open_ && state_.pending.size() > 1;
  committing_ = true;
}

void sink_ledger::send_order() {
  commit_sink order{.attempt = job_.attempt,
                    .stage = static_cast<std::uint32_t>(stage_),
                    .job_id = job_.id,
                    .recovering = recovering_,
                    .published = recovering_ && state_.pending.front().id == job_.published,
                    .transaction = state_.first_alone(columns_)};
  if (committer_node_ == 0) {
    return actors_.send(committer_address(stage_, beside_tasks_ ? job_.attempt : 0),
                        std::move(order));
  }
  order.packs = packs_->packs_with(block_ids_of(order.transaction));
  actors_.send(cache_address(committer_node_), std::move(order));
}

void sink_ledger::on(sink_committed news) {
  const pending_transaction& done = state_.pending.front();
  committed_ = done.id;
  state_.first_row += done.rows();
  state_.skipped_before += done.skipped.size();
  state_.pending.pop_front();
  recovering_ = committing_ = delayed_ = false;
  shown_.written = news.written - state_.skipped_before;
  shown_.trouble.clear();
  show();
}

void sink_ledger::on(commit_delayed news) {
  delayed_ = news.rejected.empty();
  if (!delayed_) return set_aside(std::move(news));
  if (shown_.trouble.empty())
    setup_.warn(fmt::format("'{}': {}; retrying", shown_.name, news.reason));
  shown_.trouble = std::move(news.reason);
}

void sink_ledger::set_aside(commit_delayed news) {
  committing_ = rejections_recorded_ = false;
  shown_.trouble.clear();
  if (!std::exchange(warned_, true)) setup_.warn(news.reason);
  found_ = std::move(news.rejected);
  if (!news.bad_rows) return;
  for (const record& row : news.bad_rows->records) rejected_rows_.add(row);
}

bool sink_ledger::owes_rows() const {
  return shown_.pending > 0 && state_.pending.back().id > job_.published;
}

bool sink_ledger::has_work() const {
  return recovering_ || state_.pending.size() > (last_is_open_ ? 1U : 0U) ||
         (last_is_open_ && !state_.pending.back().pieces.empty());
}

std::size_t sink_ledger::weight_of(const pending_transaction& transaction) const {
  const std::size_t least = setup_.limits.sink_backlog_bytes / most_pending_blocks;
  std::size_t bytes = 0;
  for (const output_piece& piece : transaction.pieces) {
    for (const block& each : piece.blocks) {
      const pack_index::place* found = has_bytes(each) ? nullptr : packs_->find(each.id);
      bytes += std::max(found != nullptr ? found->bytes : each.bytes.view.size(), least);
    }
  }
  return bytes;
}

bool sink_ledger::full() const {
  std::size_t waiting = 0;
  for (std::size_t index = 1; index < state_.pending.size(); ++index)
    waiting += weight_of(state_.pending[index]);
  // Running further ahead of a sink that is merely slow helps only other sinks.
  const tuning& limits = setup_.limits;
  return waiting >= limits.sink_backlog_bytes ||
         (is_only_sink_ && !delayed_ && waiting >= limits.pending_sink_bytes);
}

checkpoint_id sink_ledger::published_through() const {
  return committing_ || has_work() ? committed_ : UINT64_MAX;
}

void sink_ledger::show() {
  shown_.rejected = state_.rejected.rows;
  shown_.pending = 0;
  for (const pending_transaction& each : state_.pending)
    shown_.pending += each.rows() - each.skipped.size();
}

} // namespace weir
