#include <weir/runtime/monitor/data_guard.hpp>

#include <weir/serialization/base/error.hpp>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <arpa/inet.h>
#include <array>

namespace weir {
namespace {

constexpr std::size_t shortest_token = 16;

/// Goes by the text alone. What any other name resolves to is up to whoever owns it.
bool names_loopback(std::string_view host) {
  const std::string name{host};
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, name.c_str(), &four) == 1) return ntohl(four.s_addr) >> 24 == 127;
  if (inet_pton(AF_INET6, name.c_str(), &six) == 1)
    return IN6_IS_ADDR_LOOPBACK(&six) || (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == 127);
  return boost::iequals(name, "localhost");
}

std::string_view without_port(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos &&
      host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos) {
    host = host.substr(0, colon);
  }
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

/// Takes a time that tells neither how much of the token is right nor how long it is.
bool is_same_secret(std::string_view one, std::string_view other) {
  const auto digest = [](std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
    return bytes;
  };
  return CRYPTO_memcmp(digest(one).data(), digest(other).data(), SHA256_DIGEST_LENGTH) == 0;
}

} // namespace

data_guard::data_guard(std::string_view bound_host, std::optional<std::string> token)
    : on_loopback_{names_loopback(bound_host)}, token_{std::move(token)} {
  // The server would decode a percent sign.
  const auto fits = [](char letter) { return letter > ' ' && letter <= '~' && letter != '%'; };
  if (token_ && (token_->size() < shortest_token || !std::ranges::all_of(*token_, fits))) {
    throw error{errc::invalid_job,
                fmt::format("{} must be at least {} ASCII characters, without spaces or '%'; "
                            "`openssl rand -hex 16` makes such a token",
                            token_variable, shortest_token)};
  }
}

std::optional<clearance> data_guard::clearance_of(const requester& request) const {
  if (!token_) {
    const bool is_local = on_loopback_ && !request.forwarded && names_loopback(request.peer) &&
                          names_loopback(without_port(request.host));
    return is_local ? clearance::data : clearance::figures;
  }
  // Any other kind of login is meant for a proxy in front.
  constexpr std::string_view scheme = "Bearer ";
  if (!boost::istarts_with(request.authorization, scheme)) return clearance::figures;
  if (!is_same_secret(std::string_view{request.authorization}.substr(scheme.size()), *token_))
    return std::nullopt;
  return clearance::data;
}

} // namespace weir
