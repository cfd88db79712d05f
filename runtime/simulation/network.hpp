#pragma once

#include <weir/actors/cluster/transport.hpp>
#include <weir/runtime/simulation/world.hpp>

namespace weir::simulation {

/// The links between simulated processes. As with TCP, a link delivers in order or not at all, and
/// what a partition holds up arrives once it heals. As with CAF's heartbeats, an end that has not
/// heard of the other process for the silence limit is closed.
class network {
public:
  /// Outlives the processes that run on it, one after another.
  using machine = std::size_t;

  network(world& home, std::uint64_t seed, const tuning& limits);

  /// The transport of a process. The network must outlive it.
  std::unique_ptr<transport> attach(process& user, machine at);

  /// Nothing that `from` sends for so long reaches `to` before then.
  void cut(machine from, machine to, duration length);

  /// Its links will end without a word to their other ends.
  void silence(const process& doomed) { silenced_.insert(&doomed); }

private:
  class socket_set;

  struct link_end {
    process* user = nullptr;
    machine at = 0;

    /// Null until the link is accepted.
    std::optional<link_id> other;
    machine other_at = 0;
    bool open = true;
    duration last_arrival{0};
    int missed_heartbeats = 0;
  };

  struct door {
    process* user = nullptr;
    machine at = 0;
  };

  link_id connect(process& user, machine at, const std::string& where);
  void accept(link_id caller, const std::string& where);
  void send(link_id from, shared_bytes packet);
  void close(link_id which);

  link_id add(link_end end);
  bool hears_heartbeat(const link_end& end);

  /// Repeats for as long as that end is open.
  void await_heartbeat(link_id which);

  /// Runs `arrival` when what that end sends now reaches the other machine.
  void carry(link_id from, std::function<void()> arrival);

  world& world_;
  random_source random_;
  duration longest_delay_;
  duration silence_limit_;
  std::deque<link_end> ends_;
  std::map<std::string, door> doors_;
  std::map<std::pair<machine, machine>, duration> cut_until_;
  std::set<const process*> silenced_;
};

/// Where the process on a machine listens.
std::string address_of(network::machine at);

} // namespace weir::simulation
