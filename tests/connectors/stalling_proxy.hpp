#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <future>

namespace weir::test {

/// Stands between clients and a server on loopback. After so many of the clients' packets it passes
/// nothing more until it is released, so that the server sees a frozen client.
class stalling_proxy {
public:
  stalling_proxy(std::uint16_t server_port, std::size_t packets);
  ~stalling_proxy();
  stalling_proxy(const stalling_proxy&) = delete;
  stalling_proxy& operator=(const stalling_proxy&) = delete;

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] bool stalled() const { return stalled_; }
  void release();

private:
  void serve(std::uint16_t server_port, std::size_t packets);

  int door_;
  std::uint16_t port_ = 0;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> released_ = false;
  std::future<void> thread_;
};

} // namespace weir::test
