#pragma once

#include <weir/actors/channels/outlets.hpp>
#include <weir/actors/control/checkpoint_round.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace weir {

/// The operators of a plan in their production hosts and channels, with mail delivered in order on
/// the calling thread. The caller speaks for the sources, and so sets what a real one would derive:
/// ranks, counts and frontiers. Sinks do not run. An operator's exception reaches the caller.
class hosted_operators final : dispatcher {
public:
  /// `setup.memory` is the budget of each instance.
  explicit hosted_operators(job_setup setup);

  void send_rows(stream_id source, batch rows);
  void advance(std::size_t source, frontier reached);
  void pass_time(duration span) { elapsed_ += span; }

  /// Runs what that leads to, the timers that are due, and then an aligned barrier.
  void take_checkpoint();

  /// Replaces every instance by one that is restored from the last checkpoint.
  void restart(std::size_t parallelism);

  [[nodiscard]] std::size_t state_rows();

private:
  struct fed_source {
    std::optional<outlets> channels;
    frontier reached;
  };

  void start(std::size_t parallelism, const std::shared_ptr<const checkpoint>& from);
  void deliver_mail();

  void relay(address to, message mail) override { mail_.emplace_back(to, std::move(mail)); }
  void wake_after(duration delay, recipient<wake> to, wake timer) override;
  void spawn_untyped(address at, any_actor logic, threading thread) override;
  void stop(address which, bool gently, recipient<actor_stopped> watcher) override;
  [[nodiscard]] duration uptime() const override { return elapsed_; }
  [[nodiscard]] timestamp wall_clock() const override { return timestamp{elapsed_}; }

  std::shared_ptr<job_setup> setup_;
  std::shared_ptr<const layout> tasks_;
  memory_store store_;
  std::optional<checkpoint_round> round_;
  checkpoint_id checkpoints_ = 0;
  std::uint32_t attempt_ = 0;
  duration elapsed_{0};
  std::size_t reported_rows_ = 0;

  std::list<std::pair<address, message>> mail_;
  std::vector<std::pair<address, wake>> alarms_;

  /// By stage.
  std::map<std::size_t, fed_source> sources_;

  /// By task; null for a source or sink.
  std::vector<std::unique_ptr<operator_mailbox>> hosts_;
};

} // namespace weir
