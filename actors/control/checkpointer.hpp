#pragma once

#include <weir/actors/control/checkpoint_round.hpp>
#include <weir/actors/control/coordinator.hpp>
#include <weir/actors/control/status_board.hpp>
#include <weir/actors/messaging/actor_timer.hpp>

namespace weir {

/// The coordinator's work on checkpoints. One goes: barrier, snapshots, save, commit. Only one is
/// under way at a time.
class checkpointer {
public:
  class listener {
  public:
    virtual void on_sinks_recovered() = 0;
    virtual void on_published(const barrier& cut, std::uint64_t ticket) = 0;

  protected:
    ~listener() = default;
  };

  checkpointer(dispatcher& actors, const job_setup& setup, const coordinator_options& options,
               status_board& board, listener& owner);

  /// Begins an attempt: has the sinks finish publishing `restored`, which may be null.
  void recover_sinks(job_record job, const std::shared_ptr<const checkpoint>& restored);

  /// The tasks run. `tasks` must stay as it is until `halt`.
  void start(const layout& tasks, duration first_after);

  /// Ends the attempt, and forgets the checkpoint under way.
  void halt();

  /// Has the next checkpoint begin at once and be the attempt's last.
  void close();

  void on(checkpoint_wanted request);
  void on(source_drained news);
  void on(snapshot_taken news);
  void on(checkpoint_saved news);
  void on(sink_committed news);
  void on(wake timer);

  /// The attempt's last checkpoint is durable, so its tasks no longer matter.
  [[nodiscard]] bool closed() const { return round_ && saved_ && round_->cut().last; }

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
  void commit_sinks(const std::shared_ptr<const checkpoint>& durable);
  void after_commits();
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
  checkpoint_id published_ = 0;

  /// The last checkpoint whose commit this run has seen every sink complete.
  checkpoint_id committed_ = 0;
  std::uint64_t wanted_ticket_ = 0;

  /// Doubles with each timeout in a row, so that a job whose checkpoints are all slow gets on.
  duration patience_;

  // The attempt. It has no tasks while the sinks recover.
  job_record job_;
  const layout* tasks_ = nullptr;
  std::set<task_id> undrained_;
  bool sources_finish_ = true;
  bool closing_ = false;
  bool wanted_ = false;
  duration due_at_{0};

  /// With drained sources, a checkpoint has found no rows in flight.
  bool flushed_ = false;

  // The checkpoint.
  std::optional<checkpoint_round> round_;
  duration began_{0};
  duration deadline_{0};
  std::uint64_t ticket_ = 0;
  bool drained_ = false;
  bool saved_ = false;
  std::set<std::size_t> committing_;
};

} // namespace weir
