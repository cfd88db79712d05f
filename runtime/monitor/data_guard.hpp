#pragma once

#include <weir/runtime/monitor/job_watch.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// What an HTTP request says of who sent it.
struct requester {
  /// The address at the other end of the connection.
  std::string peer;

  /// The headers `Host` and `Authorization`.
  std::string host;
  std::string authorization = {};

  /// It has a header that a proxy adds.
  bool forwarded = false;
};

/// Decides who sees rows and keys. With a token, whoever presents it. Without one, only those who
/// reach a server on loopback directly, and call it by a loopback name: a web page elsewhere can
/// point a name of its own at 127.0.0.1, but its requests then carry that name.
class data_guard {
public:
  /// Throws `invalid_job` if the token could be guessed, or does not fit into a header.
  data_guard(std::string_view bound_host, std::optional<std::string> token);

  [[nodiscard]] bool has_token() const { return token_.has_value(); }

  /// Nothing if it presents a token that is not the server's.
  [[nodiscard]] std::optional<clearance> clearance_of(const requester& request) const;

private:
  bool on_loopback_;
  std::optional<std::string> token_;
};

/// Where a server and `weir status` find the token. A flag would show it to every user's `ps`.
inline constexpr const char* token_variable = "WEIR_HTTP_TOKEN";

} // namespace weir
