#include <weir/runtime/cluster/addresses.hpp>

#include <weir/runtime/cluster/certificates.hpp>
#include <weir/serialization/base/error.hpp>

#include <netdb.h>

#include <array>
#include <memory>

namespace weir {
namespace {

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

bool allows_any_address(const link_security& security) {
  return security.insecure || !security.tls_dir.empty();
}

[[noreturn]] void refuse_unprotected(const host_port& where) {
  throw error{errc::invalid_job,
              where.text() + " is not a loopback address, so its links need protection: make "
                             "certificates with `weir certs DIR` and pass --tls, or pass "
                             "--insecure on a network that you trust"};
}

} // namespace

std::vector<std::string> resolve_allowed(const host_port& where, const link_security& security) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(where.host.c_str(), nullptr, &wanted, &first) != 0)
    throw error{errc::unavailable, "cannot find the host " + where.host};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, freeaddrinfo};
  std::vector<std::string> found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), NI_MAXHOST, nullptr, 0,
                NI_NUMERICHOST);
    found.emplace_back(text.data());
    if (!allows_any_address(security) && !is_loopback(found.back())) refuse_unprotected(where);
  }
  return found;
}

void check_security(const link_security& security, const std::vector<std::string>& addresses) {
  if (security.insecure && !security.tls_dir.empty())
    throw error{errc::invalid_job, "--tls and --insecure contradict each other; keep one"};
  if (!security.tls_dir.empty()) check_certificates(security.tls_dir);
  for (const std::string& each : addresses) {
    const host_port where = host_port::parse(each);
    if (allows_any_address(security)) continue;
    try {
      resolve_allowed(where, security);
    } catch (const error&) {
      // A name that is not known yet will not turn out to be this machine's loopback.
      refuse_unprotected(where);
    }
  }
}

} // namespace weir
