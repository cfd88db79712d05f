#include <weir/runtime/simulation/process.hpp>

#include <weir/runtime/simulation/world.hpp>

namespace weir::simulation {

process::process(world& home, node_id node) : world_{home}, node_{node} {
  const auto send_remote = [this](address to, message mail) {
    if (alive_ && world_.network) world_.network(*this, to, std::move(mail));
  };
  const auto before_delivery = [this](address /*to*/, const message& mail) {
    world_.receive(mail);
  };
  actors_ = world_.clock().open_dispatcher(
      {.node = node, .send_remote = send_remote, .before_delivery = before_delivery},
      [this](address at) { return world_.describe(this, at); });
}

void process::die() {
  if (!std::exchange(alive_, false)) return;
  if (world_.clock().current() == nullptr) return bury();
  world_.clock().after(duration{0}, [this] { bury(); });
}

void process::bury() {
  actors_.reset();
  world_.clock().bury(*this);
}

void process::deliver(address to, message mail) {
  if (alive_) actors_->relay(to, std::move(mail));
}

void process::spawn_untyped(address at, any_actor logic, threading thread) {
  if (alive_) actors_->spawn_untyped(at, std::move(logic), thread);
}

void process::relay(address to, message mail) {
  if (alive_) world_.carry(*this, to, std::move(mail));
}

void process::wake_after(duration delay, recipient<wake> to, wake timer) {
  if (alive_) actors_->wake_after(delay, to, timer);
}

void process::stop(address which, bool gently, recipient<actor_stopped> watcher) {
  if (alive_) actors_->stop(which, gently, watcher);
}

duration process::uptime() const { return world_.clock().now(); }

timestamp process::wall_clock() const { return world_.clock().wall_clock(); }

} // namespace weir::simulation
