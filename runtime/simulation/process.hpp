#pragma once

#include <weir/actors/messaging/dispatcher.hpp>

namespace weir::simulation {

class world;

/// One life of one simulated process. To its actors it is their dispatcher. Once it has died,
/// nothing that they still do has any effect.
class process final : public dispatcher {
public:
  process(world& home, node_id node);

  [[nodiscard]] node_id node() const { return node_; }
  [[nodiscard]] bool alive() const { return alive_; }

  /// May be called on the turn of one of its actors. They are destroyed when that turn is over.
  void die();

  /// Puts mail into a mailbox, past any faults.
  void deliver(address to, message mail);

  void spawn_untyped(address at, any_actor logic, threading thread) override;
  void relay(address to, message mail) override;
  void wake_after(duration delay, recipient<wake> to, wake timer) override;
  void stop(address which, bool gently, recipient<actor_stopped> watcher) override;
  [[nodiscard]] duration uptime() const override;
  [[nodiscard]] timestamp wall_clock() const override;

private:
  void bury();

  world& world_;
  node_id node_;
  bool alive_ = true;
  std::unique_ptr<dispatcher> actors_;
};

} // namespace weir::simulation
