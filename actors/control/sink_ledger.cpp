#include <weir/actors/control/sink_ledger.hpp>

#include <weir/serialization/wire/columns.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weir {
namespace {

/// Every checkpoint lists the pending blocks, so their number has a bound as well as their bytes.
constexpr std::size_t most_pending_blocks = 32'768;

} // namespace

sink_ledger::sink_ledger(dispatcher& actors, const job_setup& setup, std::size_t stage,
                         job_record job, const checkpoint* restored, stage_status& shown)
    : actors_{actors}, setup_{setup}, stage_{stage}, job_{std::move(job)}, shown_{shown},
      connector_{*std::get<sink_spec>(setup.job.stages()[stage].spec).connector},
      columns_{setup.job.stream(setup.job.stages()[stage].inputs[0].from).columns},
      words_{setup.job, stage}, rejected_source_{rejected_source_of(setup.job, stage)},
      has_writers_{connector_.has_writers()},
      is_only_sink_{std::ranges::count(setup.job.stages(), "sink", &weir::stage::type) == 1},
      state_{sink_state::read(restored, setup.job, stage)} {
  // What a writer stages must be in the first transaction, also if the sink had none before.
  while (state_.pending.size() > 1 && state_.pending.back().pieces.empty())
    state_.pending.pop_back();
  order_commit();
  show();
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
    if (state_.pending.size() > 1) std::ranges::copy(piece.blocks, std::back_inserter(to_map));
    last.pieces.push_back(std::move(piece));
  }
  recorded_first_ = state_.pending.front().id;
  state_.write(own);
  return has_staged;
}

void sink_ledger::on(const checkpoint_saved& news) {
  std::map<block_id, const block*> twins;
  for (const block& each : news.mapped) twins[each.id] = &each;
  for (output_piece& piece : state_.pending.back().pieces) {
    for (block& each : piece.blocks) {
      if (const auto twin = twins.find(each.id); twin != twins.end()) each = *twin->second;
    }
  }
  if (!committing_ && rejections_recorded_ && state_.pending.front().id == recorded_first_)
    order_commit();
  show();
}

void sink_ledger::order_commit() {
  sink_transaction transaction = state_.first(columns_);
  transaction.published = recovering_ && transaction.id == job_.published;
  last_is_open_ = last_is_open_ && state_.pending.size() > 1;
  committing_ = true;
  actors_.send(committer_address(stage_),
               commit_sink{job_.attempt, job_.id, recovering_, std::move(transaction)});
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
  if (!delayed_) return set_aside(std::move(news.rejected));
  if (shown_.trouble.empty())
    setup_.warn(fmt::format("'{}': {}; retrying", shown_.name, news.reason));
  shown_.trouble = std::move(news.reason);
}

void sink_ledger::set_aside(std::vector<rejection> rejected) {
  committing_ = rejections_recorded_ = false;
  shown_.trouble.clear();
  std::map<std::uint64_t, std::string> reasons;
  for (rejection& each : rejected) reasons.emplace(each.place, std::move(each.reason));

  const sink_transaction transaction = state_.first(columns_);
  std::uint64_t place = 0;
  std::uint64_t next = transaction.first_row;
  transaction.for_each_batch([&](std::span<const record> rows) {
    for (const record& row : rows) {
      while (std::ranges::binary_search(transaction.skipped, next)) ++next;
      const std::uint64_t number = next++;
      const auto reason = reasons.find(place++);
      if (reason == reasons.end()) continue;
      if (!std::exchange(warned_, true)) setup_.warn(words_.warning(row, reason->second));
      if (rejected_source_) words_.add(row, reason->second, rejected_rows_);
      found_.push_back(number);
    }
  });
  WEIR_ASSERT(found_.size() == reasons.size());
}

bool sink_ledger::has_work() const {
  return recovering_ || state_.pending.size() > (last_is_open_ ? 1U : 0U) ||
         (last_is_open_ && !state_.pending.back().pieces.empty());
}

std::size_t sink_ledger::weight_of(const pending_transaction& transaction) const {
  const std::size_t least = setup_.limits.sink_backlog_bytes / most_pending_blocks;
  std::size_t bytes = 0;
  for (const output_piece& piece : transaction.pieces) {
    for (const block& each : piece.blocks) bytes += std::max(each.bytes.view.size(), least);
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
