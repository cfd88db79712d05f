#pragma once

#include <weir/actors/contracts/tuning.hpp>
#include <weir/actors/messaging/cluster_messages.hpp>
#include <weir/runtime/cluster/cluster_options.hpp>

#include <caf/actor_system_config.hpp>
#include <caf/io/connection_handle.hpp>

namespace weir {

/// Told of a caller that was turned away before it had a link. It runs on CAF's I/O thread.
using refusal_handler = std::function<void(const std::string& caller, const std::string& reason)>;

/// For an actor system with CAF's middleman, heartbeats and perhaps TLS, whose BASP broker checks
/// each header before it acts on it. The system gets a node id that no other has had.
struct middleman_config : caf::actor_system_config {
  middleman_config(link_security chosen, const tuning& given, refusal_handler handler);

  [[nodiscard]] bool uses_tls() const { return !security.tls_dir.empty(); }
  [[nodiscard]] link_closed silence() const;

  /// Why a node is lost, from a `down_msg` of one of its actors or from a handshake's failure.
  [[nodiscard]] link_closed loss_of(const caf::error& cause) const;

  link_security security;
  tuning limits;
  refusal_handler on_refusal;
};

/// The broker of such a system. When it exits, all connections end at once.
caf::actor basp_broker_of(caf::actor_system& system);

inline int socket_of(caf::io::connection_handle handle) { return static_cast<int>(handle.id()); }

} // namespace weir
