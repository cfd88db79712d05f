#include <weir/actors/control/checkpointer.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/actors/control/placement.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

/// How often a job whose sources are drained looks whether the rows in flight have arrived.
constexpr duration flush_interval = std::chrono::seconds{1};

/// Staged rows are published this often in the long run, however frequent checkpoints are, and
/// with every checkpoint for a burst of so many.
constexpr duration publishing_interval = std::chrono::seconds{1};
constexpr int publishing_burst = 100;

/// A checkpoint has the position of every partition. At a fixed interval, a job with very many
/// would spend time on them that grows with the square of their number.
duration pause_for_partitions(const checkpoint& taken) {
  constexpr std::int64_t free_parts = 5000;
  std::int64_t parts = 0;
  for (const stage_state& stage : taken.stages) {
    if (stage.type != "source") continue;
    for (const snapshot& each : stage.snapshots) parts += std::ssize(each.parts);
  }
  return std::chrono::microseconds{200} * (parts - free_parts);
}

duration later_by(duration time, duration delay) {
  return shifted(timestamp{time}, delay).time_since_epoch();
}

bool revises_results(const stage& which) {
  return std::ranges::any_of(which.outputs, [](const stream_info& output) {
    return output.changes() == change_mode::retracts;
  });
}

template <class Spec>
using mailbox_for = std::conditional_t<
    std::is_same_v<Spec, source_spec>, source_mailbox,
    std::conditional_t<std::is_same_v<Spec, sink_spec>, sink_mailbox, operator_mailbox>>;

} // namespace

checkpointer::checkpointer(dispatcher& actors, const job_setup& setup,
                           const coordinator_options& options, status_board& board, listener& owner)
    : actors_{actors}, setup_{setup}, options_{options}, board_{board}, owner_{owner},
      timer_{actors, coordinator_address, 1}, patience_{options.checkpoint_timeout} {}

template <class... Specs, class Message>
void checkpointer::tell_tasks(const Message& mail) {
  using address_type = typed_address<mailbox_for<Specs>...>;
  for (task_id task = 0; task < tasks_->tasks(); ++task) {
    const auto& spec = setup_.job.stages()[tasks_->stage_of(task)].spec;
    if ((std::holds_alternative<Specs>(spec) || ...))
      actors_.send(address_type{task_address(*tasks_, task, job_.attempt)}, mail);
  }
}

void checkpointer::recover_sinks(const attempt_begun& attempt) {
  job_ = attempt.job;
  if (const checkpoint* restored = attempt.restored.get()) {
    durable_ = published_ = restored->id;
    next_id_ = std::max(next_id_, restored->id + 1);
    board_.status().checkpoints.restored_from = board_.status().checkpoints.latest = restored->id;
  }
  for (std::size_t stage = 0; stage < setup_.job.stages().size(); ++stage) {
    if (!std::holds_alternative<sink_spec>(setup_.job.stages()[stage].spec)) continue;
    const bool beside_tasks =
        options_.uses_mirror(setup_) && commits_beside_tasks(setup_.job.stages()[stage]);
    sinks_.emplace_back(actors_, setup_, stage, attempt, beside_tasks,
                        board_.status().stages[stage]);
  }
  recovering_ = true;
  advance();
}

void checkpointer::start(const layout& tasks, duration first_after) {
  tasks_ = &tasks;
  for (sink_ledger& sink : sinks_) sink.start(tasks);
  for (task_id task = 0; task < tasks.tasks(); ++task) {
    if (setup_.job.stages()[tasks.stage_of(task)].inputs.empty()) undrained_.insert(task);
  }
  sources_finish_ = true;
  drained_ = flushed_ = has_all_input_ = false;
  busy_before_ = {};
  due_at_ = later_by(actors_.uptime(), first_after);
  set_timer();
  // One may have been asked for while no attempt was running.
  begin_if_due();
}

void checkpointer::halt() {
  tasks_ = nullptr;
  round_.reset();
  ticket_ = 0;
  closing_ = stopping_ = recovering_ = false;
  sinks_.clear();
  unserved_.clear();
  undrained_.clear();
  timer_.cancel();
}

void checkpointer::close(bool for_good) {
  closing_ = true;
  stopping_ = for_good;
  begin_if_due();
}

void checkpointer::on(checkpoint_wanted request) {
  wanted_ticket_ = std::max(wanted_ticket_, request.ticket);
  wanted_ = true;
  begin_if_due();
}

void checkpointer::on(source_drained news) {
  undrained_.erase(news.from.index);
  sources_finish_ = sources_finish_ && news.finished;
  wanted_ = wanted_ || undrained_.empty();
  begin_if_due();
}

void checkpointer::on(wake timer) {
  if (!timer_.rings(timer)) return;
  if (gathering() && actors_.uptime() >= deadline_) time_out();
  set_timer();
  begin_if_due();
}

void checkpointer::set_timer() {
  const duration now = actors_.uptime();
  duration next = due_at_ > now || !(round_ || has_all_input_) ? due_at_ : duration::max();
  if (gathering()) next = std::min(next, deadline_);
  if (next != duration::max()) timer_.set(std::max(next - now, duration{0}));
}

void checkpointer::begin_if_due() {
  const duration now = actors_.uptime();
  if (tasks_ == nullptr || round_) return;
  // A last checkpoint is aligned. Behind a slow sink it would hold up all commits, so unaligned
  // ones go on until the rows in flight have arrived.
  const bool ends_input = stopping_ || (undrained_.empty() && (flushed_ || !options_.unaligned));
  const auto is_ready = [&](const sink_ledger& sink) {
    return sink.settled() && (has_all_input_ || !sink.may_need_another());
  };
  const bool last = ends_input ? std::ranges::all_of(sinks_, is_ready) : closing_;
  const auto needs_one = [&](const sink_ledger& sink) {
    return sink.needs_checkpoint() || (ends_input && !sink.committing() && !sink.settled());
  };
  // With all the input in, only the sinks set the pace: one that is always busy is never ready.
  const bool is_due = ends_input ? !has_all_input_ : now >= due_at_;
  if (!last && !is_due && !wanted_ && wanted_ticket_ <= ticket_ &&
      std::ranges::none_of(sinks_, needs_one)) {
    return;
  }
  ends_input_ = ends_input;
  drained_ = undrained_.empty();
  const barrier cut{.id = next_id_++,
                    .last = last,
                    .saved = durable_,
                    .stops = ends_input || std::ranges::any_of(sinks_, &sink_ledger::full),
                    .defers = !last && !ends_input && wanted_ticket_ <= ticket_ &&
                              published_ahead_to_ >= now + publishing_burst * publishing_interval};
  round_.emplace(setup_.job, *tasks_, cut, last && finished(), actors_.wall_clock());
  began_ = now;
  busy_ = {};
  deadline_ = later_by(now, patience_);
  ticket_ = wanted_ticket_;
  saved_ = ended_ = wanted_ = false;
  due_at_ = later_by(now, drained_ ? std::min(options_.checkpoint_every, flush_interval)
                                   : options_.checkpoint_every);
  set_timer();
  inject(cut);
}

void checkpointer::inject(const barrier& cut) {
  std::map<std::size_t, batch_ptr> rejected;
  for (sink_ledger& sink : sinks_) {
    batch_ptr rows = sink.take_rejected();
    if (const auto source = sink.rejected_source()) rejected[*source] = std::move(rows);
  }
  for (task_id task = 0; task < tasks_->tasks(); ++task) {
    const std::size_t stage = tasks_->stage_of(task);
    if (!std::holds_alternative<source_spec>(setup_.job.stages()[stage].spec)) continue;
    actors_.send(source_address{task_address(*tasks_, task, job_.attempt)},
                 inject_barrier{cut, std::move(rejected[stage])});
  }
}

void checkpointer::time_out() {
  show();
  checkpoint_status& shown = board_.status().checkpoints;
  const barrier cut = round_->cut();
  // The sources have stopped at a last checkpoint, so another could be no faster.
  setup_.warn(fmt::format("checkpoint {} has waited {:.3g} s for {}; {}", cut.id,
                          std::chrono::duration<double>{shown.pending_for}.count(),
                          fmt::join(shown.waiting_for, ", "),
                          cut.last ? "still waiting" : "giving it up for the next one"));
  patience_ = later_by(patience_, patience_);
  deadline_ = later_by(actors_.uptime(), patience_);
  if (cut.last) return;
  ++shown.timed_out;
  round_.reset();
  wanted_ = true;
  announce({.id = cut.id, .saved = false});
}

void checkpointer::on(snapshot_taken news) {
  if (!round_ || round_->cut().id != news.id) return;
  if (!setup_.job.stages()[tasks_->stage_of(news.from.index)].inputs.empty())
    busy_ += news.status.busy;
  board_.note_at_barrier(news.from.index, std::move(news.status));
  if (!round_->add(news.from.index, std::move(news.state))) return;
  // Revising can take time in proportion to the state. With one barrier on the heels of the last,
  // few rows would get in between, and a backlog would take quadratic time. Only work counts: a
  // wait for a slow sink or for a database's snapshot is no reason to wait again.
  const duration worked = busy_ - std::exchange(busy_before_, busy_);
  if (const duration now = actors_.uptime();
      now > due_at_ && std::ranges::any_of(setup_.job.stages(), revises_results)) {
    due_at_ = later_by(now, std::min(now - due_at_, worked));
    set_timer();
  }
  if (const duration pause = pause_for_partitions(*round_->result());
      !drained_ && pause > duration::zero()) {
    due_at_ = std::max(due_at_, later_by(actors_.uptime(), pause));
    set_timer();
  }
  std::vector<block> to_map;
  for (sink_ledger& sink : sinks_) has_deferred_rows_ |= sink.absorb(*round_->result(), to_map);
  if (!round_->cut().defers && std::exchange(has_deferred_rows_, false)) {
    published_ahead_to_ =
        std::clamp(published_ahead_to_, began_, began_ + publishing_burst * publishing_interval) +
        publishing_interval;
  }
  actors_.send(store_address(), save_checkpoint{job_.attempt, round_->result(), std::move(to_map)});
  tell_tasks<sink_spec>(checkpoint_gathered{news.id});
}

void checkpointer::on(const checkpoint_saved& news) {
  if (!round_) return;
  saved_ = true;
  durable_ = round_->cut().id;
  has_all_input_ = ends_input_;
  if (ticket_ > (unserved_.empty() ? served_ticket_ : unserved_.back().second))
    unserved_.emplace_back(durable_, ticket_);
  patience_ = options_.checkpoint_timeout;
  std::uint64_t in_flight = 0;
  for (const stage_state& stage : round_->result()->stages) in_flight += rows_in_flight(stage);
  flushed_ = drained_ && in_flight == 0;

  checkpoint_status& shown = board_.status().checkpoints;
  ++shown.completed;
  shown.latest = round_->cut().id;
  shown.latest_bytes = news.bytes;
  shown.latest_duration = actors_.uptime() - began_;
  shown.in_flight_rows += in_flight;
  // Only now: sinks that published first would be ahead of the sources after a crash.
  for (sink_ledger& sink : sinks_) sink.on(news);
  advance();
}

sink_ledger* checkpointer::ledger_of(std::uint32_t attempt, std::size_t stage) {
  const auto found = std::ranges::find(sinks_, stage, &sink_ledger::stage);
  return attempt != job_.attempt || found == sinks_.end() ? nullptr : &*found;
}

void checkpointer::on(sink_committed news) {
  sink_ledger* sink = ledger_of(news.attempt, news.stage);
  if (sink == nullptr) return;
  sink->on(news);
  advance();
}

void checkpointer::on(commit_delayed news) {
  sink_ledger* sink = ledger_of(news.attempt, news.stage);
  if (sink == nullptr) return;
  sink->on(std::move(news));
  advance();
}

bool checkpointer::commits_on_worker() const {
  return std::ranges::any_of(sinks_, &sink_ledger::commits_on_worker);
}

std::optional<std::string> checkpointer::sink_that_owes_rows() const {
  const auto found = std::ranges::find_if(sinks_, &sink_ledger::owes_rows);
  if (found == sinks_.end()) return std::nullopt;
  return setup_.job.stages()[found->stage()].name;
}

bool checkpointer::holds_round(const sink_ledger& sink) const {
  if (!round_ || !saved_) return recovering_ && sink.holds_start();
  // Tasks can move while a destination is down.
  if (round_->cut().last) return sink.committing() && (ends_input_ || !sink.is_down());
  return sink.holds_checkpoints();
}

void checkpointer::advance() {
  for (const sink_ledger& sink : sinks_)
    board_.note_commit(sink.stage(), sink.committing(), actors_.uptime());
  const bool is_held =
      std::ranges::any_of(sinks_, [&](const sink_ledger& sink) { return holds_round(sink); });
  if (recovering_) {
    recovering_ = is_held;
    if (!is_held) owner_.on_sinks_recovered();
    return;
  }
  std::optional<barrier> closed;
  if (round_ && saved_ && !is_held && !std::exchange(ended_, true)) {
    announce({.id = round_->cut().id});
    if (round_->cut().last) closed = round_->cut();
    if (!closed) round_.reset();
  }
  report_published();
  // The owner may have ended the attempt by now.
  if (closed && tasks_ != nullptr)
    owner_.on_closed(closed->id, std::ranges::all_of(sinks_, &sink_ledger::settled));
  begin_if_due();
}

void checkpointer::report_published() {
  checkpoint_id through = durable_;
  for (const sink_ledger& sink : sinks_) through = std::min(through, sink.published_through());
  if (through <= published_) return;
  published_ = through;
  for (; !unserved_.empty() && unserved_.front().first <= through; unserved_.pop_front())
    served_ticket_ = unserved_.front().second;
  owner_.on_published(through, served_ticket_);
}

void checkpointer::announce(checkpoint_ended ended) {
  tell_tasks<source_spec, sink_spec>(ended);
  for (const node_id node : tasks_->workers()) actors_.send(cache_address(node), ended);
}

void checkpointer::show() {
  job_status& status = board_.status();
  checkpoint_status& shown = status.checkpoints;
  shown.pending_for = round_ ? actors_.uptime() - began_ : duration{0};
  shown.waiting_for.clear();
  if (round_) {
    for (const task_id task : round_->missing()) shown.waiting_for.push_back(board_.name_of(task));
  }
  for (const sink_ledger& sink : sinks_) {
    board_.note_commit(sink.stage(), sink.committing(), actors_.uptime());
    if (holds_round(sink)) shown.waiting_for.push_back(status.stages[sink.stage()].name);
  }
}

} // namespace weir
