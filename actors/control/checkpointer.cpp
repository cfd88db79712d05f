#include <weir/actors/control/checkpointer.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/actors/tasks/sink_host.hpp>

#include <fmt/format.h>

namespace weir {
namespace {

/// How often a job whose sources are drained looks whether the rows in flight have arrived.
constexpr duration flush_interval = std::chrono::seconds{1};

duration later_by(duration time, duration delay) {
  return shifted(timestamp{time}, delay).time_since_epoch();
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

void checkpointer::recover_sinks(job_record job,
                                 const std::shared_ptr<const checkpoint>& restored) {
  job_ = std::move(job);
  if (restored) {
    published_ = restored->id;
    next_id_ = std::max(next_id_, restored->id + 1);
    board_.status().checkpoints.restored_from = board_.status().checkpoints.latest = restored->id;
  }
  commit_sinks(restored);
}

void checkpointer::start(const layout& tasks, duration first_after) {
  tasks_ = &tasks;
  for (task_id task = 0; task < tasks.tasks(); ++task) {
    if (setup_.job.stages()[tasks.stage_of(task)].inputs.empty()) undrained_.insert(task);
  }
  sources_finish_ = true;
  drained_ = flushed_ = false;
  due_at_ = later_by(actors_.uptime(), first_after);
  set_timer();
  // One may have been asked for while no attempt was running.
  begin_if_due();
}

void checkpointer::halt() {
  tasks_ = nullptr;
  round_.reset();
  ticket_ = 0;
  closing_ = false;
  committing_.clear();
  undrained_.clear();
  timer_.cancel();
}

void checkpointer::close() {
  closing_ = true;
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
  duration next = due_at_ > now || !round_ ? due_at_ : duration::max();
  if (gathering()) next = std::min(next, deadline_);
  if (next != duration::max()) timer_.set(std::max(next - now, duration{0}));
}

void checkpointer::begin_if_due() {
  const duration now = actors_.uptime();
  if (tasks_ == nullptr || round_) return;
  // A last checkpoint is aligned. Behind a slow sink it would hold up all commits, so unaligned
  // ones go on until the rows in flight have arrived.
  const bool last = closing_ || (undrained_.empty() && (flushed_ || !options_.unaligned));
  if (!last && !wanted_ && now < due_at_ && wanted_ticket_ <= ticket_) return;
  drained_ = undrained_.empty();
  const barrier cut{.id = next_id_++, .last = last, .saved = published_};
  round_.emplace(setup_.job, *tasks_, cut, last && finished(), actors_.wall_clock());
  began_ = now;
  deadline_ = later_by(now, patience_);
  ticket_ = wanted_ticket_;
  saved_ = wanted_ = false;
  due_at_ = later_by(now, drained_ ? std::min(options_.checkpoint_every, flush_interval)
                                   : options_.checkpoint_every);
  set_timer();
  tell_tasks<source_spec>(inject_barrier{cut});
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
  board_.note_at_barrier(news.from.index, std::move(news.status));
  if (!round_->add(news.from.index, std::move(news.state))) return;
  actors_.send(store_address(), save_checkpoint{job_.attempt, round_->result()});
  tell_tasks<sink_spec>(checkpoint_gathered{news.id});
}

void checkpointer::on(checkpoint_saved news) {
  if (!round_) return;
  saved_ = true;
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
  commit_sinks(round_->result());
}

void checkpointer::commit_sinks(const std::shared_ptr<const checkpoint>& durable) {
  const bool recovering = tasks_ == nullptr;
  for (std::size_t stage = 0; stage < setup_.job.stages().size(); ++stage) {
    if (!std::holds_alternative<sink_spec>(setup_.job.stages()[stage].spec)) continue;
    sink_transaction transaction = transaction_of(durable, setup_.job, stage);
    transaction.published =
        recovering && (transaction.id == job_.published || transaction.id == committed_);
    committing_.insert(stage);
    actors_.send(committer_address(stage),
                 commit_sink{job_.attempt, job_.id, recovering, std::move(transaction)});
  }
  if (committing_.empty()) after_commits();
}

void checkpointer::on(sink_committed news) {
  if (news.attempt != job_.attempt || committing_.erase(news.stage) == 0) return;
  stage_status& sink = board_.status().stages[news.stage];
  sink.written = news.written;
  sink.trouble.clear();
  if (committing_.empty()) after_commits();
}

void checkpointer::after_commits() {
  committed_ = tasks_ == nullptr ? published_ : round_->cut().id;
  if (tasks_ == nullptr) return owner_.on_sinks_recovered();
  const barrier cut = round_->cut();
  published_ = cut.id;
  announce({.id = cut.id});
  if (!cut.last) round_.reset();
  owner_.on_published(cut, ticket_);
  begin_if_due();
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
  for (const std::size_t stage : committing_)
    shown.waiting_for.push_back(status.stages[stage].name);
}

} // namespace weir
