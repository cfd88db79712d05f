#pragma once

// The other ends of links and connections, on loopback, for tests to play.

#include <weir/runtime/cluster/caf_transport.hpp>
#include <weir/tests/support/child_process.hpp>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <stdexcept>

namespace weir {

/// The real transport, with a record in the place of its link actor.
class link_peer final : dispatcher {
public:
  explicit link_peer(const link_security& security = {}, const tuning& limits = {})
      : network{make_caf_transport(*this, security, limits)} {}

  template <class News>
  std::vector<News> all() const {
    const std::lock_guard lock{mutex_};
    std::vector<News> found;
    for (const message& each : mail_) {
      if (const auto* news = std::get_if<News>(&each)) found.push_back(*news);
    }
    return found;
  }

  template <class News>
  std::vector<News> await(std::size_t count) const {
    wait_until([&] { return all<News>().size() >= count; }, "news of a link");
    return all<News>();
  }

  std::optional<link_closed> loss_of(link_id link) const {
    for (const link_closed& each : all<link_closed>()) {
      if (each.link == link) return each;
    }
    return std::nullopt;
  }

  link_closed await_loss(link_id link) const {
    wait_until([&] { return loss_of(link).has_value(); }, "a link to end");
    return *loss_of(link);
  }

private:
  void relay(address /*to*/, message mail) override {
    const std::lock_guard lock{mutex_};
    mail_.push_back(std::move(mail));
  }

  void wake_after(duration /*delay*/, recipient<wake> /*to*/, wake /*timer*/) override {}
  void stop(address /*which*/, bool /*gently*/, recipient<actor_stopped> /*watcher*/) override {}
  [[nodiscard]] duration uptime() const override { return {}; }
  [[nodiscard]] timestamp wall_clock() const override { return {}; }
  void spawn_untyped(address /*at*/, any_actor /*logic*/, threading /*thread*/) override {}

  mutable std::mutex mutex_;
  std::vector<message> mail_;

public:
  /// Last, since it reports to the rest.
  std::unique_ptr<transport> network;
};

/// A TCP connection to a port of this machine, which sends `bytes` and no more.
class bare_caller {
public:
  bare_caller(int port, const std::string& bytes) {
    const sockaddr_in to{.sin_family = AF_INET,
                         .sin_port = htons(static_cast<std::uint16_t>(port)),
                         .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&to), sizeof to) != 0)
      throw std::runtime_error{"nobody listens"};
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  ~bare_caller() { close(socket_); }
  bare_caller(const bare_caller&) = delete;
  bare_caller& operator=(const bare_caller&) = delete;

  /// The next bytes that come; none once the other end has closed.
  [[nodiscard]] std::string hear() const {
    const timeval patience{.tv_sec = 60};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    std::array<char, 4096> bytes{};
    const ssize_t got = recv(socket_, bytes.data(), bytes.size(), 0);
    if (got < 0 && errno != ECONNRESET) throw std::runtime_error{"the connection stays open"};
    return {bytes.data(), got < 0 ? 0 : static_cast<std::size_t>(got)};
  }

  [[nodiscard]] std::string heard_until_closed() const {
    std::string all;
    for (std::string next = hear(); !next.empty(); next = hear()) all += next;
    return all;
  }

private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

} // namespace weir
