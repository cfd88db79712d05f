#pragma once

#include <weir/actors/control/coordinator.hpp>
#include <weir/actors/control/placement.hpp>
#include <weir/actors/messaging/actor_timer.hpp>

#include <map>
#include <set>

namespace weir {

/// The coordinator's knowledge of its workers: who is there, whether they are enough, and who runs
/// what. Outside a cluster it is always ready, and leaves every task on node 0.
class membership {
public:
  membership(dispatcher& actors, const job_setup& setup, const coordinator_options& options,
             job_status& status);

  /// Goes on as the coordinator before would have: at the parallelism of `restored`, which may be
  /// null, and without waiting long for workers that are missing.
  void take_over(const checkpoint* restored);

  void on(worker_joined news);
  void on(worker_leaving news);

  /// Says what has happened, if that worker had tasks.
  std::optional<std::string> on(const worker_lost& news);

  /// Says what has happened. A worker that is blamed again is left out for a while.
  std::string on(const peer_unreachable& news);

  /// That worker has failed an attempt because the mirror does not answer it. If it does so again
  /// before the job has got on, the trouble is its own, and it is left out for a while.
  void note_cut_from_mirror(node_id node);
  void note_progress();

  /// Returns whether the timer was its own, and a wait may be over.
  bool on(wake timer);

  /// Whether an attempt may start. If not, the status says what is missing.
  bool ready();

  /// Whether one may start without another worker joining, now or when a wait is over.
  [[nodiscard]] bool will_be_ready() const;

  /// Whether the running attempt should end, so that other workers can take over.
  [[nodiscard]] bool wants_change(const layout& running) const;

  [[nodiscard]] std::size_t parallelism() const;

  /// Places the tasks of an attempt. Requires `ready`.
  void assign_tasks(layout& tasks);

  /// The attempt's tasks have stopped. Workers that were waiting for that may go.
  void unassign_all();

  /// The workers that have tasks of the attempt, and are still there.
  [[nodiscard]] std::vector<peer_address> peers() const;

  [[nodiscard]] std::string name_of(node_id node) const;

private:
  struct member {
    worker_profile profile;
    bool assigned = false;
    bool leaving = false;
    bool cut_from_mirror = false;
    std::size_t strikes = 0;
    duration benched_until{0};
  };

  [[nodiscard]] std::vector<candidate> candidates(const std::set<std::string>& labels) const;
  [[nodiscard]] std::optional<std::string> unmet_label() const;
  [[nodiscard]] std::string shortage() const;
  void place(layout& tasks) const;
  void bench(member& which);
  void await_replacement();
  void release_leavers();
  void set_timer();

  dispatcher& actors_;
  const job_setup& setup_;
  const coordinator_options& options_;
  job_status& status_;
  actor_timer timer_;
  std::map<node_id, member> members_;

  /// It never falls, so that losing a worker moves only that worker's state.
  std::size_t parallelism_ = 0;

  /// How many workers the latest attempt began with; 0 before the first.
  std::size_t strength_ = 0;
  bool started_ = false;

  /// It has taken over, and the workers of the coordinator before are still arriving.
  bool regrouping_ = false;
  duration replace_until_{0};
};

} // namespace weir
