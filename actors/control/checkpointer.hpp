#pragma once

#include <weir/actors/control/checkpoint_round.hpp>
#include <weir/actors/control/coordinator.hpp>
#include <weir/actors/control/sink_ledger.hpp>
#include <weir/actors/control/status_board.hpp>
#include <weir/actors/messaging/actor_timer.hpp>

namespace weir {

/// The coordinator's work on checkpoints. One goes: barrier, snapshots, save. Only one is under way
/// at a time. The sinks commit after it, and the next waits only for those whose ledgers say so.
class checkpointer {
public:
  class listener {
  public:
    virtual void on_sinks_recovered() = 0;

    /// Every sink has published this checkpoint, which began after the request with this ticket.
    virtual void on_published(checkpoint_id id, std::uint64_t ticket) = 0;

    /// The attempt's last checkpoint has ended. Unless the sinks are `settled`, it takes another
    /// attempt to publish the rest.
    virtual void on_closed(checkpoint_id id, bool settled) = 0;

  protected:
    ~listener() = default;
  };

  checkpointer(dispatcher& actors, const job_setup& setup, const coordinator_options& options,
               status_board& board, listener& owner);

  /// Begins an attempt: has the sinks finish publishing the restored checkpoint. Those whose
  /// committers run beside their tasks do so only from `start` on.
  void recover_sinks(const attempt_begun& attempt);

  /// The tasks run. `tasks` must stay as it is until `halt`.
  void start(const layout& tasks, duration first_after);

  /// Ends the attempt, and forgets the checkpoint under way.
  void halt();

  /// Has the attempt end as soon as it can. `for_good`, all its output is published first.
  void close(bool for_good);

  void on(checkpoint_wanted request);
  void on(source_drained news);
  void on(snapshot_taken news);
  void on(const checkpoint_saved& news);
  void on(sink_committed news);
  void on(commit_delayed news);
  void on(wake timer);

  /// The attempt's last checkpoint is durable, so its tasks no longer matter.
  [[nodiscard]] bool closed() const { return round_ && saved_ && round_->cut().last; }

  [[nodiscard]] bool commits_on_worker() const;

  /// The name of one whose durable rows are not known to be published.
  [[nodiscard]] std::optional<std::string> sink_that_owes_rows() const;

  /// When the latest checkpoint began, the sources had nothing more for this run, or at all.
  [[nodiscard]] bool drained() const { return drained_; }
  [[nodiscard]] bool finished() const { return drained_ && sources_finish_; }

  /// When the latest checkpoint began.
  [[nodiscard]] duration began() const { return began_; }

  /// Brings the status up to date.
  void show();

private:
  void begin_if_due();
  void set_timer();
  void time_out();
  void inject(const barrier& cut);

  /// Acts on what has changed with the sinks.
  void advance();
  void report_published();
  [[nodiscard]] bool holds_round(const sink_ledger& sink) const;
  [[nodiscard]] sink_ledger* ledger_of(std::uint32_t attempt, std::size_t stage);
  void announce(checkpoint_ended ended);

  /// Sends `mail` to every task whose stage is of one of these kinds.
  template <class... Specs, class Message>
  void tell_tasks(const Message& mail);
  [[nodiscard]] bool gathering() const { return round_ && !round_->missing().empty(); }

  dispatcher& actors_;
  const job_setup& setup_;
  const coordinator_options& options_;
  status_board& board_;
  listener& owner_;
  actor_timer timer_;

  checkpoint_id next_id_ = 1;
  checkpoint_id durable_ = 0;
  std::uint64_t wanted_ticket_ = 0;

  /// Doubles with each timeout in a row, so that a job whose checkpoints are all slow gets on.
  duration patience_;

  /// Each checkpoint that publishes staged rows moves this on, and time catches up with it.
  duration published_ahead_to_{0};
  bool has_deferred_rows_ = false;

  // The attempt. It has no tasks while the sinks recover.
  job_record job_;
  std::deque<sink_ledger> sinks_;
  bool recovering_ = false;
  checkpoint_id published_ = 0;

  /// The newest ticket that each durable checkpoint serves, where that has changed.
  std::deque<std::pair<checkpoint_id, std::uint64_t>> unserved_;
  std::uint64_t served_ticket_ = 0;

  const layout* tasks_ = nullptr;
  std::set<task_id> undrained_;
  bool sources_finish_ = true;
  bool closing_ = false;
  bool stopping_ = false;
  bool wanted_ = false;
  duration due_at_{0};

  /// With drained sources, a checkpoint has found no rows in flight.
  bool flushed_ = false;

  /// A durable checkpoint has all the input that this attempt will read.
  bool has_all_input_ = false;

  // The checkpoint.
  std::optional<checkpoint_round> round_;
  duration began_{0};
  duration deadline_{0};

  /// How long the operators and sinks had worked in all, by this checkpoint and by the one before.
  duration busy_{0};
  duration busy_before_{0};

  std::uint64_t ticket_ = 0;
  bool drained_ = false;
  bool saved_ = false;
  bool ends_input_ = false;
  bool ended_ = false;
};

} // namespace weir
