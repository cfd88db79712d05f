#include <weir/runtime/simulation/standbys.hpp>

#include <weir/runtime/simulation/faulty_parts.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

#include <fmt/core.h>

namespace weir::simulation {

/// One machine's coordinator, over all its lives. It does what `lease_keeper` does on threads.
class standbys::machine {
public:
  machine(standbys& owner, std::size_t at) : owner_{owner}, world_{owner.world_}, at_{at} {}

  [[nodiscard]] const process* running() const { return process_; }
  [[nodiscard]] bool is_waiting() const { return store_ == nullptr; }
  lease_holder& role() { return *role_; }

  void start_later(bool disk_lost, duration pause) {
    world_.clock().after(pause, [this, disk_lost] {
      world_.note(fmt::format("START: the standby on machine {}", at_));
      store_.reset();
      if (disk_lost || !disk_) disk_ = std::make_unique<memory_store>();
      process_ = &world_.start_process(0);
      role_ = std::make_unique<lease_holder>(owner_.bucket_.mirror_from(at_)->open_lease(),
                                             owner_.limits_);
      tick(*process_);
    });
  }

  void restart(bool disk_lost) {
    start_later(disk_lost, std::chrono::milliseconds{owner_.random_.scale(1, 1023)});
  }

  /// Between turns, or on the turn of an actor of its own.
  bool end() {
    process_->die();
    restart(false);
    // No fault strikes these, as if they came a moment earlier.
    world_.clock().act_as(nullptr, [&] {
      role_->renew(world_.clock().now());
      role_->release();
    });
    return role_->deposed();
  }

private:
  void tick(process& life) {
    if (!life.alive()) return;
    if (!world_.clock().is_frozen(life)) {
      const simulated_actor self{&life, store_address(), is_waiting() ? "standby" : "lease"};
      world_.clock().act_as(&self, [&] { try_to_act(); });
    }
    if (!life.alive()) return;
    world_.clock().after(is_waiting() ? role_->seek_every() : role_->renew_every(),
                         [this, &life] { tick(life); });
  }

  void try_to_act() {
    bool starting = false;
    try {
      if (is_waiting()) {
        follow_mirror(*with_faults(world_, *disk_), *role_->mirror(), owner_.kept_);
        if (!role_->seek(world_.clock().now())) return;
        starting = true;
        take_over();
      } else {
        role_->renew(world_.clock().now());
        if (role_->deposed()) end();
      }
    } catch (const error& cause) {
      if (!process_->alive()) return;
      world_.note(fmt::format("machine {}: {}", at_, cause.what()));
      if (!(starting && end()) && !is_injectable(cause.code()))
        world_.complain(fmt::format("a standby has failed: {}", cause.what()));
    }
  }

  void take_over() {
    world_.note(fmt::format("TAKEOVER: by machine {}", at_));
    store_ = with_mirror(with_faults(world_, *disk_), *role_->mirror(), owner_.kept_);
    store_->take_over();
    role_->renew(world_.clock().now());
    owner_.lead_({*process_, at_, *store_, *role_});
  }

  standbys& owner_;
  world& world_;
  std::size_t at_;
  std::unique_ptr<memory_store> disk_;

  // One life.
  process* process_ = nullptr;
  std::unique_ptr<lease_holder> role_;
  std::unique_ptr<checkpoint_store> store_;
};

standbys::standbys(world& home, std::uint64_t seed, const tuning& limits, bool has_workers,
                   std::function<void(const leader&)> lead)
    : world_{home}, random_{seed, standby_stream}, limits_{limits}, has_workers_{has_workers},
      lead_{std::move(lead)}, bucket_{home, seed, 4 * limits.silence_limit},
      kept_{has_workers && bucket_.mirror_from(0)->reaches_workers() ? mirror_part::manifest
                                                                     : mirror_part::all} {
  for (std::size_t at = 0; at < machines; ++at) {
    machines_.push_back(std::make_unique<machine>(*this, at));
    machines_.back()->start_later(true, std::chrono::milliseconds{random_.below(3)});
  }
}

standbys::~standbys() = default;

std::optional<std::size_t> standbys::machine_of(const process& running) const {
  for (std::size_t at = 0; at < machines_.size(); ++at) {
    if (machines_[at]->running() == &running) return at;
  }
  return std::nullopt;
}

bool standbys::is_waiting(const process& running) const {
  const auto at = machine_of(running);
  return at && machines_[*at]->is_waiting();
}

void standbys::note_workers(const process& running, const std::vector<worker_status>& workers) {
  machines_[machine_of(running).value()]->role().note_workers(workers, world_.clock().now());
}

bool standbys::end(process& running) { return machines_[machine_of(running).value()]->end(); }

void standbys::after_crash(const process& victim, fault_kind kind) {
  machines_[machine_of(victim).value()]->restart(kind == fault_kind::node_loss);
}

bool standbys::strike(process& victim, std::size_t at, const fault& which) {
  if (which.kind == fault_kind::freeze) {
    // These are the actors whose calls act outside the process.
    const role kind = world_.clock().current()->at.kind;
    if (kind == role::store || kind == role::committer) {
      world_.clock().pause(which.length);
    } else {
      world_.clock().stall(victim, which.length);
    }
    return false;
  }
  if (!has_length(which.kind)) return true;
  const bool has_links = has_workers_ && !is_waiting(victim);
  if (has_links && random_.one_in(3)) return true;
  bucket_.cut_off(at, which.length);
  return has_links && random_.one_in(2);
}

void standbys::audit() {
  try {
    memory_store empty;
    world_.clock().act_as(nullptr, [&] { restore_from_mirror(empty, *bucket_.mirror_from(0)); });
  } catch (const error& cause) {
    world_.complain(fmt::format("the mirror cannot be restored: {}", cause.what()));
  }
}

bool is_injectable(errc code) {
  return code == errc::io || code == errc::disk_full || code == errc::unavailable ||
         code == errc::operator_failed;
}

} // namespace weir::simulation
