#include <weir/runtime/simulation/network.hpp>

#include <weir/runtime/simulation/conditions.hpp>
#include <weir/serialization/text/time_text.hpp>

namespace weir::simulation {
namespace {

constexpr std::string_view machine_prefix = "machine";
constexpr int heartbeats_per_silence = 10;

network::machine machine_at(const std::string& where) {
  return std::stoul(where.substr(machine_prefix.size()));
}

} // namespace

std::string address_of(network::machine at) {
  return std::string{machine_prefix} + std::to_string(at) + ":1";
}

class network::socket_set final : public transport {
public:
  socket_set(network& net, process& user, machine at) : net_{net}, user_{user}, at_{at} {}

  ~socket_set() override {
    std::erase_if(net_.doors_, [&](const auto& each) { return each.second.user == &user_; });
    for (link_id link = 0; link < net_.ends_.size(); ++link) {
      if (net_.ends_[link].user == &user_) net_.close(link);
    }
  }

  std::string listen(const std::string& where) override {
    net_.doors_[where] = {&user_, at_};
    return where;
  }

  link_id connect(const std::string& where) override { return net_.connect(user_, at_, where); }

  void send(link_id link, std::string packet) override {
    if (user_.alive()) net_.send(link, as_arrived(std::move(packet)));
  }

  void close(link_id link) override { net_.close(link); }

private:
  network& net_;
  process& user_;
  machine at_;
};

network::network(world& home, std::uint64_t seed, const tuning& limits)
    : world_{home}, random_{seed, network_stream},
      longest_delay_{turn_length * static_cast<int>(random_.scale(1, 127))},
      silence_limit_{limits.silence_limit} {}

std::unique_ptr<transport> network::attach(process& user, machine at) {
  return std::make_unique<socket_set>(*this, user, at);
}

void network::cut(machine from, machine to, duration length) {
  duration& until = cut_until_[{from, to}];
  until = std::max(until, world_.clock().now() + length);
}

void network::carry(link_id from, std::function<void()> arrival) {
  link_end& end = ends_[from];
  const duration now = world_.clock().now();
  const duration delay{random_.between(1, static_cast<std::uint64_t>(longest_delay_.count()))};
  end.last_arrival =
      std::max(end.last_arrival, std::max(now, cut_until_[{end.at, end.other_at}]) + delay);
  world_.clock().after(end.last_arrival - now, std::move(arrival));
}

link_id network::add(link_end end) {
  ends_.push_back(end);
  await_heartbeat(ends_.size() - 1);
  return ends_.size() - 1;
}

bool network::hears_heartbeat(const link_end& end) {
  if (!end.other) return false;
  const link_end& other = ends_[*end.other];
  return other.open && other.user->alive() && !world_.clock().is_frozen(*other.user) &&
         cut_until_[{end.other_at, end.at}] <= world_.clock().now();
}

void network::await_heartbeat(link_id which) {
  world_.clock().after(silence_limit_ / heartbeats_per_silence, [this, which] {
    link_end& end = ends_[which];
    if (!end.open) return;
    end.missed_heartbeats = hears_heartbeat(end) ? 0 : end.missed_heartbeats + 1;
    if (end.missed_heartbeats <= heartbeats_per_silence || world_.clock().is_frozen(*end.user))
      return await_heartbeat(which);
    close(which);
    end.user->deliver(link_address, link_closed{which, "it has been silent for " +
                                                           format_duration(silence_limit_)});
  });
}

link_id network::connect(process& user, machine at, const std::string& where) {
  const link_id link = add({.user = &user, .at = at, .other_at = machine_at(where)});
  carry(link, [this, link, where] { accept(link, where); });
  return link;
}

void network::accept(link_id caller, const std::string& where) {
  link_end& calling = ends_[caller];
  const auto found = doors_.find(where);
  if (found == doors_.end())
    return calling.user->deliver(link_address, link_closed{caller, "refused"});
  calling.other = add({found->second.user, found->second.at, caller, calling.at});
  found->second.user->deliver(link_address,
                              link_opened{*calling.other, true, "", address_of(calling.at)});
  calling.user->deliver(link_address, link_opened{caller, false, "", where});
}

void network::send(link_id from, shared_bytes packet) {
  if (!ends_[from].open) return;
  carry(from, [this, from, packet = std::move(packet)] {
    const std::optional<link_id> to = ends_[from].other;
    if (to && ends_[*to].open) ends_[*to].user->deliver(link_address, packet_arrived{*to, packet});
  });
}

void network::close(link_id which) {
  if (!std::exchange(ends_[which].open, false) || silenced_.contains(ends_[which].user)) return;
  carry(which, [this, which] {
    const std::optional<link_id> to = ends_[which].other;
    if (to && std::exchange(ends_[*to].open, false))
      ends_[*to].user->deliver(link_address, link_closed{*to, "it has closed the link"});
  });
}

} // namespace weir::simulation
