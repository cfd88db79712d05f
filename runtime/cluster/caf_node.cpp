#include <weir/runtime/cluster/caf_node.hpp>

#include <weir/runtime/cluster/addresses.hpp>
#include <weir/runtime/cluster/certificates.hpp>

#include <caf/io/middleman_actor.hpp>
#include <caf/io/publish.hpp>
#include <caf/io/scribe.hpp>
#include <caf/openssl/middleman_actor.hpp>
#include <caf/openssl/publish.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/send.hpp>

#include <netdb.h>
#include <poll.h>

#include <array>

namespace weir {
namespace {

host_port local_end_of(const caf::io::scribe& socket) {
  sockaddr_storage bound{};
  auto* general = reinterpret_cast<sockaddr*>(&bound);
  socklen_t size = sizeof bound;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getsockname(socket_of(socket.hdl()), general, &size) != 0 ||
      getnameinfo(general, size, host.data(), NI_MAXHOST, port.data(), NI_MAXSERV,
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    throw error{errc::unavailable, "cannot tell the address of this end"};
  return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

/// The first half of `caf::io::remote_actor`, which connects on the one middleman actor of a
/// system: there an address that is cut off holds up all others for minutes, and a cached answer
/// may be that of a process that has gone. So each try has a middleman actor of its own.
caf::io::scribe_ptr open_connection(caf::actor_system& system, bool tls, const host_port& where) {
  const caf::scoped_actor self{system, true};
  const auto broker = caf::actor_cast<caf::actor>(self);
  const caf::io::middleman_actor middleman =
      tls ? caf::openssl::make_middleman_actor(system, broker)
          : caf::io::make_middleman_actor(system, broker);
  caf::io::scribe_ptr socket;
  self->monitor(middleman);
  self->send(middleman, caf::connect_atom::value, where.host, where.port);
  self->receive([&](caf::connect_atom /*unused*/, const caf::io::scribe_ptr& made,
                    std::uint16_t /*port*/) { socket = made; },
                [](const caf::error& /*refusal*/) {}, [](const caf::down_msg& /*failure*/) {});
  caf::anon_send_exit(middleman, caf::exit_reason::kill);
  // TCP may connect a socket to itself while nobody listens on a local port.
  return socket && local_end_of(*socket).text() != where.text() ? socket : nullptr;
}

/// CAF's TLS spins from when it has something to send until the other end has answered.
bool hears_answer(const caf::io::scribe& socket, std::chrono::milliseconds patience) {
  pollfd wanted{.fd = socket_of(socket.hdl()), .events = POLLIN};
  return poll(&wanted, 1, static_cast<int>(patience.count())) != 0;
}

/// The second half.
std::variant<remote_door, link_closed> shake_hands(caf::actor_system& system,
                                                   const middleman_config& config,
                                                   const caf::io::scribe_ptr& socket) {
  if (config.uses_tls() && !hears_answer(*socket, config.limits.silence_limit))
    return config.silence();
  const std::string local_host = local_end_of(*socket).host;
  std::variant<remote_door, link_closed> outcome;
  const caf::scoped_actor self{system, true};
  self->request(basp_broker_of(system), config.limits.silence_limit, caf::connect_atom::value,
                socket, socket->port())
      .receive(
          [&](const caf::node_id& /*node*/, const caf::strong_actor_ptr& published,
              const std::set<std::string>& interface) {
            if (published && system.assignable<door_handle>(interface)) {
              outcome = remote_door{caf::actor_cast<door_handle>(published), local_host};
            } else {
              outcome = config.loss_of(caf::sec::incompatible_application_ids);
            }
          },
          [&](const caf::error& cause) { outcome = config.loss_of(cause); });
  return outcome;
}

} // namespace

caf_node::caf_node(link_security security, const tuning& limits, refusal_handler on_refusal)
    : config_{std::move(security), limits, std::move(on_refusal)},
      system_{config_.add_message_type<link_end_handle>("weir::link_end")} {
  const logger_release release;
}

std::uint16_t caf_node::publish(const door_handle& door, const host_port& where) {
  const logger_release release;
  for (const std::string& host : resolve_allowed(where, config_.security)) {
    const caf::expected<std::uint16_t> port =
        config_.uses_tls() ? caf::openssl::publish(door, where.port, host.c_str(), true)
                           : caf::io::publish(door, where.port, host.c_str(), true);
    if (port) return *port;
  }
  throw error{errc::io, "cannot listen on " + where.text() +
                            ": the port is in use or not allowed, or the address is not one of "
                            "this machine's"};
}

std::variant<remote_door, link_closed> caf_node::remote_actor(const std::string& where) {
  const logger_release release;
  try {
    // CAF reads them for each connection, and cannot say what is wrong with them.
    if (config_.uses_tls()) check_certificates(config_.security.tls_dir);
    const host_port named = host_port::parse(where);
    for (const std::string& host : resolve_allowed(named, config_.security)) {
      if (const auto socket = open_connection(system_, config_.uses_tls(), {host, named.port}))
        return shake_hands(system_, config_, socket);
    }
    return link_closed{0, "nothing accepts connections there"};
  } catch (const error& cause) {
    return link_closed{0, cause.what(), cause.code() != errc::unavailable};
  } catch (const std::exception& cause) {
    return link_closed{0, cause.what()};
  }
}

void caf_node::disconnect() {
  const logger_release release;
  const caf::scoped_actor self{system_, true};
  const caf::actor broker = basp_broker_of(system_);
  self->send_exit(broker, caf::exit_reason::user_shutdown);
  self->wait_for(broker);
}

} // namespace weir
