// An attempt goes: number it in the store, recover the sinks, wait for workers, deploy the tasks,
// run. On any failure the tasks are torn down, and the next attempt starts from whatever the store
// then holds. To move tasks, an attempt ends with a checkpoint, so that no work is done twice.

#include <weir/actors/control/coordinator.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/actors/control/block_exchange.hpp>
#include <weir/actors/control/checkpointer.hpp>
#include <weir/actors/control/membership.hpp>
#include <weir/actors/control/services.hpp>
#include <weir/actors/messaging/backoff.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// An attempt that has published a checkpoint after running this long has got past its trouble.
constexpr duration healthy_run = std::chrono::minutes{1};

/// After the loss of a node, output has already waited, so the first checkpoint comes this soon.
constexpr duration early_checkpoint = std::chrono::milliseconds{200};

/// A worker whose tasks have not stopped after this long is left behind.
constexpr duration teardown_patience = std::chrono::seconds{30};

/// Whether another attempt could end differently.
bool is_transient(errc code) {
  return code == errc::operator_failed || code == errc::io || code == errc::unavailable;
}

class coordinator final : public coordinator_mailbox, private checkpointer::listener {
public:
  coordinator(dispatcher& actors, std::shared_ptr<const job_setup> setup,
              coordinator_options options, job_observer& observer)
      : actors_{actors}, setup_{std::move(setup)}, options_{std::move(options)},
        observer_{observer}, board_{setup_->job}, checkpoints_{actors, *setup_, options_, board_,
                                                               *this},
        membership_{actors, *setup_, options_, board_.status()},
        timer_{actors, coordinator_address, 0}, started_at_{actors.uptime()} {}

  // From the application.

  void on(start /*unused*/) override { request_attempt(); }
  void on(checkpoint_wanted request) override { checkpoints_.on(request); }

  void on(stop_wanted /*unused*/) override {
    stopping_ = true;
    steer();
  }

  void on(report_wanted /*unused*/) override {
    show();
    for (task_id task = 0; step_ == step::running && task < tasks_.tasks(); ++task) {
      // One request at a time, or those for a task that is stuck would pile up.
      if (reporting_.insert(task).second) tell(task, report_wanted{});
    }
  }

  // From tasks.

  void on(source_drained news) override {
    if (is_current(news.from)) checkpoints_.on(news);
  }

  void on(snapshot_taken news) override {
    if (is_current(news.from)) checkpoints_.on(std::move(news));
  }

  void on(task_report news) override {
    if (!is_current(news.from)) return;
    board_.note(news.from.index, std::move(news.status));
    reporting_.erase(news.from.index);
    if (reporting_.empty()) show();
  }

  // From the store and the committers.

  void on(attempt_begun news) override {
    if (step_ != step::numbering) return;
    job_ = news.job;
    restored_ = news.restored;
    packs_ = news.packs;
    // After a clean stop, a standby picks its parallelism as any run does.
    const bool was_stopped = restored_ && restored_->id == job_.published;
    if (options_.takes_over) membership_.take_over(was_stopped ? nullptr : restored_.get());
    board_.show_stored(setup_->job, restored_.get());
    step_ = step::recovering_sinks;
    checkpoints_.recover_sinks(news);
  }

  void on(checkpoint_saved news) override {
    if (news.attempt != job_.attempt) return;
    board_.note_saved();
    options_.resume_from.reset();
    checkpoints_.on(news);
  }

  void on(marked_published news) override {
    if (step_ != step::running || news.attempt != job_.attempt) return;
    finished_ = checkpoints_.finished();
    tear_down_for(stopping_ || checkpoints_.drained() ? step::ended : step::numbering, true);
  }

  void on(sink_committed news) override { checkpoints_.on(news); }

  void on(commit_delayed news) override { checkpoints_.on(std::move(news)); }

  // From nodes.

  void on(deployed news) override {
    if (step_ != step::deploying || !was_last_answer(news.attempt, news.node)) return;
    step_ = step::running;
    board_.status().phase = job_phase::running;
    running_since_ = actors_.uptime();
    for (task_id task = 0; task < tasks_.tasks(); ++task) tell(task, start{});
    const duration every = options_.checkpoint_every;
    const bool hurry = std::exchange(lost_work_, false);
    checkpoints_.start(tasks_, aligning_first_ ? duration{0}
                               : hurry         ? std::min(every, early_checkpoint)
                                               : every);
    steer();
  }

  void on(torn_down news) override {
    if (step_ != step::tearing_down || !was_last_answer(news.attempt, news.node)) return;
    timer_.cancel();
    membership_.unassign_all();
    step_ = after_teardown_;
    if (step_ == step::numbering) return request_attempt();
    if (step_ == step::backing_off) return timer_.set(backoff(failures_ + outages_));
    if (!options_.cluster) return on(dismissed{});
    const close_reason why = failure_                  ? close_reason::job_failed
                             : stopping_ && !finished_ ? close_reason::paused
                                                       : close_reason::done;
    actors_.send(link_address, dismiss{.why = why});
  }

  // From the link actor.

  void on(worker_joined news) override {
    membership_.on(std::move(news));
    steer();
  }

  void on(worker_leaving news) override {
    membership_.on(news);
    steer();
  }

  void on(worker_lost news) override {
    const std::optional<std::string> loss = membership_.on(news);
    if (step_ == step::tearing_down) {
      if (loss) setup_->inform(*loss);
      return on(torn_down{job_.attempt, news.node});
    }
    if (loss) roll_back_for(*loss);
    steer();
  }

  void on(peer_unreachable news) override {
    if (step_ == step::running && news.attempt == job_.attempt) roll_back_for(membership_.on(news));
  }

  void on(dismissed /*unused*/) override {
    board_.status().phase = failure_    ? job_phase::failed
                            : finished_ ? job_phase::finished
                                        : job_phase::stopped;
    observer_.on_end(current_status(), failure_);
  }

  // From any of them, and from itself.

  void on(actor_failed news) override {
    // The store has no attempt to name while it is numbering one.
    const std::uint32_t expected = step_ == step::numbering ? 0 : job_.attempt;
    if (news.from.attempt != expected) return;
    if (news.from.kind == role::store && news.from.node != coordinator_address.node) {
      // One worker's wrong keys must not end the job, and then each standby that it goes to.
      if (news.code == errc::invalid_job) {
        return actors_.send(link_address,
                            dismiss{news.from.node, close_reason::refused, news.reason});
      }
      if (news.code == errc::unavailable && step_ < step::tearing_down)
        membership_.note_cut_from_mirror(news.from.node);
    }
    recover_from({news.code, blame(news.from) + news.reason});
  }

  bool fail(const error& cause) override {
    recover_from(cause);
    return true;
  }

  void on(wake timer) override {
    checkpoints_.on(timer);
    if (membership_.on(timer)) steer();
    if (!timer_.rings(timer)) return;
    if (step_ == step::backing_off) return request_attempt();
    for (const node_id node : tasks_.workers()) {
      if (awaited_.contains(node))
        actors_.send(link_address, dismiss{node, close_reason::expelled, "its tasks do not stop"});
    }
  }

private:
  enum class step : std::uint8_t {
    numbering,
    recovering_sinks,
    awaiting_workers,
    deploying,
    running,
    tearing_down,
    backing_off,
    ended
  };

  [[nodiscard]] bool is_current(const address& task) const {
    return step_ == step::running && task.attempt == job_.attempt;
  }

  bool was_last_answer(std::uint32_t attempt, node_id node) {
    return attempt == job_.attempt && awaited_.erase(node) > 0 && awaited_.empty();
  }

  template <class Message>
  void tell(task_id task, Message mail) {
    actors_.send(task_address(tasks_, task, job_.attempt), std::move(mail));
  }

  /// Orders for a worker pass through its store, which fetches the blocks that they name.
  template <class Message>
  void order(node_id node, Message mail) {
    awaited_.insert(node);
    if (node == 0) return actors_.send(node_address(0), std::move(mail));
    actors_.send(cache_address(node), std::move(mail));
  }

  void request_attempt() {
    step_ = step::numbering;
    actors_.send(store_address(), begin_attempt{options_.job_id, options_.resume_from});
  }

  void on_sinks_recovered() override {
    step_ = step::awaiting_workers;
    steer();
  }

  /// Acts on what has changed among the workers or in the application's wishes.
  void steer() {
    if (step_ == step::awaiting_workers) {
      if (stopping_ && options_.cluster && !must_publish_first())
        return tear_down_for(step::ended, true);
      if (membership_.ready()) deploy_tasks();
    } else if (step_ == step::running) {
      // A checkpoint at a stop is aligned, and so does all that a first one would.
      if (stopping_ || membership_.wants_change(tasks_)) checkpoints_.close(stopping_);
    }
    show();
  }

  /// A stop takes one more attempt for rows that are yet to be published, if workers can run one.
  bool must_publish_first() {
    const std::optional<std::string> sink = checkpoints_.sink_that_owes_rows();
    if (!sink) return false;
    if (membership_.will_be_ready() && losses_in_stop_ < options_.most_failures) return true;
    setup_->warn(fmt::format("stopping without the workers, so the last rows of sink '{}' may be "
                             "published only by the next run",
                             *sink));
    return false;
  }

  void deploy_tasks() {
    tasks_ = layout{setup_->job, membership_.parallelism()};
    aligning_first_ = choose_barriers(setup_->job, restored_.get(), options_.unaligned, tasks_);
    membership_.assign_tasks(tasks_);
    board_.begin_attempt(tasks_);
    board_.show_stored(setup_->job, restored_.get());
    step_ = step::deploying;
    deploy plain{
        job_.attempt, job_.id, tasks_, nullptr, membership_.peers(), options_.uses_mirror(*setup_)};
    for (const node_id node : tasks_.workers()) {
      deploy own = plain;
      own.restored = share_of(restored_.get(), setup_->job, tasks_, node);
      if (own.uses_mirror && own.restored)
        own.packs = packs_->packs_with(block_ids_of(*own.restored));
      order(node, std::move(own));
    }
    plain.restored = std::move(restored_);
    order(0, std::move(plain));
    packs_.reset();
  }

  void on_published(checkpoint_id id, std::uint64_t ticket) override {
    if (checkpoints_.began() - running_since_ >= healthy_run) failures_ = 0;
    outages_ = 0;
    membership_.note_progress();
    show();
    observer_.on_published(id, ticket);
    if (aligning_first_ && !checkpoints_.closed()) tear_down_for(step::numbering, false);
  }

  void on_closed(checkpoint_id id, bool settled) override {
    if (!settled) return tear_down_for(step::numbering, true);
    actors_.send(store_address(), mark_published{job_.attempt, id});
  }

  [[nodiscard]] std::string blame(const address& actor) const {
    std::string where = actor.node == 0 ? "" : membership_.name_of(actor.node) + ": ";
    if (actor.kind == role::store || actor.kind == role::node) return where;
    const stage& which = setup_->job.stages().at(
        actor.kind == role::task ? tasks_.stage_of(actor.index) : actor.index);
    // The stage that nets a view's changes raises that view's errors.
    if (which.type == "net_changes" && which.name.ends_with("/changes"))
      return fmt::format("{}view '{}': ", where, which.name.substr(0, which.name.find('/')));
    return fmt::format("{}{} '{}': ", where, which.type, which.name);
  }

  void recover_from(const error& cause) {
    if (step_ >= step::tearing_down) return;
    // An outage, as of a mirror's broker, is waited out however long it takes.
    if (cause.code() == errc::unavailable && !stopping_) {
      ++outages_;
      return roll_back(cause.what());
    }
    ++failures_;
    if (is_transient(cause.code()) && failures_ < options_.most_failures)
      return roll_back(cause.what());
    board_.status().last_failure = cause.what();
    const std::string repeats = fmt::format(" (the job has failed {} times in a row)", failures_);
    failure_.emplace(cause.code(), cause.what() + (is_transient(cause.code()) ? repeats : ""));
    tear_down_for(step::ended, false);
  }

  /// Trouble between nodes is no fault of the job, so there is no limit to these.
  void roll_back_for(const std::string& loss) {
    if (step_ >= step::tearing_down) return;
    if (checkpoints_.closed() && !checkpoints_.commits_on_worker()) return;
    losses_in_stop_ += stopping_ ? 1 : 0;
    lost_work_ = true;
    roll_back(loss);
  }

  void roll_back(const std::string& cause) {
    job_status& status = board_.status();
    status.last_failure = cause;
    ++status.recoveries;
    status.phase = job_phase::recovering;
    setup_->warn(cause + "; rolling back to the last checkpoint");
    tear_down_for(step::backing_off, false);
    show();
  }

  /// Waits for the old tasks to be gone, so that no two attempts ever share a file or a callback.
  void tear_down_for(step next, bool gently) {
    step_ = step::tearing_down;
    after_teardown_ = next;
    checkpoints_.halt();
    restored_.reset();
    reporting_.clear();
    awaited_.clear();
    order(0, tear_down{job_.attempt, gently});
    for (const peer_address& worker : membership_.peers())
      order(worker.node, tear_down{job_.attempt, gently});
    if (awaited_.size() > 1) timer_.set(teardown_patience);
  }

  const job_status& current_status() {
    board_.status().elapsed = actors_.uptime() - started_at_;
    checkpoints_.show();
    return board_.status();
  }

  void show() {
    if (step_ != step::ended) observer_.on_status(current_status());
  }

  dispatcher& actors_;
  std::shared_ptr<const job_setup> setup_;
  coordinator_options options_;
  job_observer& observer_;
  status_board board_;
  checkpointer checkpoints_;
  membership membership_;
  actor_timer timer_;
  duration started_at_;

  step step_ = step::numbering;
  step after_teardown_ = step::ended;
  bool stopping_ = false;
  bool finished_ = false;
  bool lost_work_ = options_.takes_over;
  std::size_t failures_ = 0;
  std::size_t outages_ = 0;
  std::size_t losses_in_stop_ = 0;
  std::optional<error> failure_;

  // The attempt.
  job_record job_;
  layout tasks_;
  std::shared_ptr<const checkpoint> restored_;
  std::shared_ptr<const pack_index> packs_;
  duration running_since_{0};
  std::set<task_id> reporting_;

  /// The nodes that have yet to answer an order.
  std::set<node_id> awaited_;

  /// It runs at the restored checkpoint's parallelism, until it has one that can be rescaled.
  bool aligning_first_ = false;
};

} // namespace

void start_job(dispatcher& actors, const std::shared_ptr<const job_setup>& setup,
               checkpoint_store& store, coordinator_options options, job_observer& observer) {
  actors.spawn(store_address(), make_store_actor(actors, store, setup, options), threading::own);
  for (std::size_t index = 0; index < setup->job.stages().size(); ++index) {
    const stage& each = setup->job.stages()[index];
    if (!std::holds_alternative<sink_spec>(each.spec)) continue;
    if (options.uses_mirror(*setup) && commits_beside_tasks(each)) continue;
    const auto at = committer_address(index);
    actors.spawn(at, make_committer(actors, setup, at), threading::own);
  }
  // These two have threads of their own so that busy operators cannot delay a barrier or a
  // rollback.
  actors.spawn(node_address(0), make_node(actors, setup, 0), threading::own);
  actors.spawn(coordinator_address,
               std::make_unique<coordinator>(actors, setup, std::move(options), observer),
               threading::own);
  actors.send(coordinator_address, start{});
}

} // namespace weir
