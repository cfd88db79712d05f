#include <weir/tests/connectors/stalling_proxy.hpp>

#include <cerrno>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace weir::test {
namespace {

sockaddr_in loopback_at(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int prompt_socket() {
  const int made = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  ::setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return made;
}

} // namespace

stalling_proxy::stalling_proxy(std::uint16_t server_port, std::size_t packets)
    : door_{prompt_socket()} {
  sockaddr_in address = loopback_at(0);
  socklen_t size = sizeof address;
  if (::bind(door_, reinterpret_cast<sockaddr*>(&address), size) != 0 || ::listen(door_, 16) != 0)
    throw std::system_error{errno, std::generic_category(), "the proxy cannot listen"};
  ::getsockname(door_, reinterpret_cast<sockaddr*>(&address), &size);
  port_ = ntohs(address.sin_port);
  thread_ = std::async(std::launch::async, &stalling_proxy::serve, this, server_port, packets);
}

stalling_proxy::~stalling_proxy() {
  release();
  ::shutdown(door_, SHUT_RDWR);
  thread_.wait();
  ::close(door_);
}

void stalling_proxy::release() {
  released_ = true;
  released_.notify_all();
}

void stalling_proxy::serve(std::uint16_t server_port, std::size_t packets) {
  // The door, and then each client and its server.
  std::vector<pollfd> ends{{door_, POLLIN, 0}};
  std::vector<char> bytes(std::size_t{1} << 16U);
  while (::poll(ends.data(), ends.size(), -1) > 0) {
    for (std::size_t from = 1; from < ends.size(); ++from) {
      if (ends[from].revents == 0 || ends[from].fd < 0) continue;
      const bool is_client = from % 2 == 1;
      const std::size_t to = is_client ? from + 1 : from - 1;
      const ssize_t got = ::read(ends[from].fd, bytes.data(), bytes.size());
      if (is_client && packets-- == 0) {
        stalled_ = true;
        released_.wait(false);
      }
      if (got > 0) {
        ::send(ends[to].fd, bytes.data(), static_cast<std::size_t>(got), MSG_NOSIGNAL);
      } else {
        for (const std::size_t each : {from, to}) ::close(std::exchange(ends[each].fd, -1));
      }
    }
    if (ends[0].revents == 0) continue;
    const int client = ::accept4(door_, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0) break;
    const int server = prompt_socket();
    const sockaddr_in address = loopback_at(server_port);
    std::ignore = ::connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address);
    ends.insert(ends.end(), {{client, POLLIN, 0}, {server, POLLIN, 0}});
  }
  for (std::size_t each = 1; each < ends.size(); ++each) ::close(ends[each].fd);
}

} // namespace weir::test
