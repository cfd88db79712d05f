// Preloaded into a program, it asks the kernel what each TCP connection has carried when that ends,
// and appends a line to the file $BYTE_COUNTS: its own port, the other end's, and the bytes.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace {

int close_for_real(int file) {
  static const auto next = reinterpret_cast<decltype(&close)>(dlsym(RTLD_NEXT, "close"));
  return next(file);
}

/// Unlike getpeername, the option also answers for a connection that has ended.
void note_connection(int file) {
  tcp_info seen{};
  sockaddr_in own{};
  sockaddr_in other{};
  socklen_t size = sizeof seen;
  if (getsockopt(file, IPPROTO_TCP, TCP_INFO, &seen, &size) != 0) return;
  size = sizeof own;
  getsockname(file, reinterpret_cast<sockaddr*>(&own), &size);
  size = sizeof other;
  if (getsockopt(file, SOL_SOCKET, SO_PEERNAME, &other, &size) != 0) return;
  const int log = open(secure_getenv("BYTE_COUNTS"), O_WRONLY | O_APPEND | O_CREAT, 0666);
  dprintf(log, "%d %d %llu\n", ntohs(own.sin_port), ntohs(other.sin_port),
          seen.tcpi_bytes_sent - seen.tcpi_bytes_retrans + seen.tcpi_bytes_received);
  close_for_real(log);
}

[[gnu::destructor]] void note_open_connections() {
  for (int file = 0; file < 4096; ++file) note_connection(file);
}

} // namespace

extern "C" int close(int file) {
  const int before = errno;
  note_connection(file);
  errno = before;
  return close_for_real(file);
}
