#include <weir/runtime/simulation/cluster.hpp>

#include <weir/actors/cluster/coordinator_links.hpp>
#include <weir/actors/cluster/link_table.hpp>
#include <weir/actors/cluster/worker_links.hpp>
#include <weir/runtime/simulation/conditions.hpp>
#include <weir/runtime/simulation/faulty_parts.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

#include <fmt/core.h>

namespace weir::simulation {

/// One machine's worker, over all its lives.
class cluster::worker final : worker_host {
public:
  worker(cluster& owner, network::machine at, bool spare)
      : owner_{owner}, at_{at}, spare_{spare}, lasting_{owner.random_.one_in(2)} {}

  [[nodiscard]] const process* running() const { return process_; }

  void start(bool disk_lost) {
    world& home = owner_.world_;
    home.note(fmt::format("START: the worker on machine {}", at_));
    cache_.reset();
    if (disk_lost || !lasting_ || !store_) {
      disk_ = std::make_unique<memory_store>();
      store_ = with_faults(home, *disk_);
    }
    process_ = &home.start_process(any_worker);
    start_worker(*process_, owner_.network_.attach(*process_, at_),
                 cache_.emplace(*store_, lasting_),
                 {owner_.coordinators_, {.spare = spare_}, owner_.limits_}, *this);
  }

private:
  std::shared_ptr<const job_setup> set_up(const job_offer& /*job*/) override {
    return owner_.set_up_(at_);
  }

  std::string listen(transport& net, const std::string& /*local_host*/) override {
    return net.listen(address_of(at_));
  }

  void inform(const std::string& news) override {
    owner_.world_.note(fmt::format("machine {}: {}", at_, news));
  }

  void on_end(const std::optional<error>& failure) override {
    if (!process_->alive()) return;
    if (failure && failure->code() != errc::unavailable)
      owner_.world_.complain(fmt::format("a worker has failed: {}", failure->what()));
    process_->die();
    owner_.start_later(*this, false);
  }

  cluster& owner_;
  network::machine at_;
  bool spare_;
  bool lasting_;
  std::unique_ptr<memory_store> disk_;
  std::unique_ptr<checkpoint_store> store_;
  std::optional<block_cache> cache_;
  process* process_ = nullptr;
};

cluster::cluster(world& home, std::uint64_t seed, const tuning& limits, std::size_t coordinators,
                 std::optional<std::size_t> workers,
                 std::function<std::shared_ptr<job_setup>(network::machine)> set_up)
    : world_{home}, random_{seed, cluster_stream}, limits_{limits}, set_up_{std::move(set_up)},
      network_{home, seed, limits}, wanted_{
                                        workers.value_or(seed == 0 ? 2 : random_.between(1, 3))} {
  world_.network = [&home](process& from, address to, message mail) {
    const std::string_view kind = world::kind_of(mail);
    std::optional<outgoing> packed = pack_mail(to, std::move(mail));
    if (!packed) return;
    if (const parcel& sent = packed->contents; home.meter)
      home.meter(
          {kind, sent.envelope.size() + sent.body.view.size(), from.node() == 0 || to.node == 0});
    from.deliver(link_address, std::move(*packed));
  };
  for (network::machine at = 0; at < coordinators; ++at) coordinators_.push_back(address_of(at));
  for (std::size_t count = 0; count < wanted_; ++count) add_worker(false);
  if (random_.one_in(4)) add_worker(true);
}

cluster::~cluster() = default;

void cluster::add_worker(bool spare) {
  workers_.push_back(
      std::make_unique<worker>(*this, coordinators_.size() + workers_.size(), spare));
  world_.clock().after(turn_length * static_cast<int>(random_.below(50)),
                       [added = workers_.back().get()] { added->start(false); });
}

/// Some come back in time to replace themselves, and others find that the job has gone on.
void cluster::start_later(worker& which, bool disk_lost) {
  const duration pause = std::chrono::milliseconds{random_.scale(1, 1023)};
  world_.clock().after(pause, [&which, disk_lost] { which.start(disk_lost); });
}

void cluster::admit_workers(process& coordinator, network::machine at,
                            const std::shared_ptr<const job_setup>& setup, leadership self) {
  std::unique_ptr<transport> net = network_.attach(coordinator, at);
  net->listen(address_of(at));
  coordinator.spawn(link_address,
                    make_coordinator_links(coordinator, std::move(net), setup, std::move(self), {}),
                    threading::own);
}

network::machine cluster::machine_of(const process& running) const {
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    if (workers_[index]->running() == &running) return coordinators_.size() + index;
  }
  return 0;
}

void cluster::after_crash(const process& victim, fault_kind kind) {
  start_later(*workers_.at(machine_of(victim) - coordinators_.size()),
              kind == fault_kind::node_loss);
}

void cluster::strike(process& victim, network::machine at, const fault& which) {
  if (which.kind == fault_kind::node_loss) return network_.silence(victim);
  if (which.kind == fault_kind::freeze) return world_.clock().stall(victim, which.length);
  if (which.kind == fault_kind::new_worker) return add_worker(false);

  // The machine is cut off from all others, or from one.
  const network::machine machines = coordinators_.size() + workers_.size();
  const network::machine only = random_.one_in(2) ? at : random_.below(machines);
  const bool both_ways = which.kind == fault_kind::partition;
  const bool outward = random_.one_in(2);
  for (network::machine other = 0; other < machines; ++other) {
    if (other == at || (only != at && other != only)) continue;
    if (both_ways || outward) network_.cut(at, other, which.length);
    if (both_ways || !outward) network_.cut(other, at, which.length);
  }
}

} // namespace weir::simulation
