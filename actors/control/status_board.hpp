#pragma once

#include <weir/actors/plan/layout.hpp>
#include <weir/actors/status/job_status.hpp>

namespace weir {

/// Keeps the job's status, and carries the counts of one run across its attempts.
class status_board {
public:
  explicit status_board(const plan& job);

  /// Counts fall back to the last saved checkpoint, since what came after it is done again.
  void begin_attempt(const layout& tasks);

  /// Shows the life totals of the sources until they report themselves. `stored` may be null.
  void show_stored(const plan& job, const checkpoint* stored);

  void note(task_id task, instance_status latest);
  void note_at_barrier(task_id task, instance_status latest);

  /// Keeps a sink's commit times. Comes whenever a commit may have begun or ended, and before the
  /// status is shown.
  void note_commit(std::size_t stage, bool under_way, duration now);

  /// The checkpoint whose barrier every task has passed last is durable.
  void note_saved() { saved_ = at_barrier_; }

  /// Such as `touches[1]`, or `touches[1] on worker 2`.
  [[nodiscard]] std::string name_of(task_id task) const;

  job_status& status() { return status_; }

private:
  job_status status_;
  layout tasks_;

  /// By task, including what was carried.
  std::vector<instance_status> at_barrier_;
  std::vector<instance_status> saved_;

  /// By task: the rows that its worker has been credited with.
  std::vector<std::uint64_t> credited_;

  /// By stage: what earlier attempts counted. The first instance shows it.
  std::vector<instance_status> carried_;

  /// By stage: when its commit was last seen to be under way.
  std::map<std::size_t, duration> committing_at_;
};

} // namespace weir
