#pragma once

// Which addresses the links' security allows.

#include <weir/runtime/cluster/cluster_options.hpp>
#include <weir/runtime/execution/host_port.hpp>

namespace weir {

/// Throws `invalid_job` if the certificates are unusable, or if an address is malformed or needs
/// more security than it gets.
void check_security(const link_security& security, const std::vector<std::string>& addresses);

/// The numeric addresses of a host. CAF gets only these, so what it opens is what has been checked.
/// Throws `unavailable` if there are none, and `invalid_job` if one needs more security.
std::vector<std::string> resolve_allowed(const host_port& where, const link_security& security);

} // namespace weir
