#pragma once

#include <weir/serialization/base/time.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

struct http_options {
  /// Where the paths of requests start. It may hold a user and password.
  std::string url = {};

  /// For a whole request.
  duration timeout = std::chrono::seconds{10};

  /// For basic authentication, or else a bearer token.
  std::string user = {};
  std::string password = {};
  std::string token = {};

  /// PEM files: the authorities to trust in place of the system's, and this client's identity.
  std::string ca_file = {};
  std::string cert_file = {};
  std::string key_file = {};

  /// As in `us-east-1:s3`. With it, `user` and `password` are the keys for AWS Signature Version 4.
  /// Paths are signed as they are given, so a query must be sorted.
  std::string aws_scope = {};
};

struct http_request {
  /// Starts with a slash, and is escaped.
  std::string path;

  /// Is not copied.
  std::optional<std::string_view> body = {};
  std::vector<std::string> headers = {};

  /// By default POST with a body, and GET without.
  const char* method = nullptr;

  /// If set, the request fails once no byte has moved for this long. That is checked every second.
  std::optional<duration> stall_timeout = {};
  std::size_t longest_response = std::size_t{16} << 20U;
};

struct http_response {
  long status = 0;
  std::string body;
};

/// Speaks HTTP or HTTPS to one server, through libcurl, on one thread at a time. It always verifies
/// the server's certificate and name, and follows no redirect, which could take a login elsewhere.
class http_client {
public:
  /// Does not connect yet. Throws `invalid_job`, without showing the URL.
  explicit http_client(const http_options& options);
  ~http_client();
  http_client(http_client&& other) noexcept;
  http_client& operator=(http_client&& other) noexcept;

  /// The URL without a login, for messages.
  [[nodiscard]] const std::string& address() const { return address_; }

  /// Throws `unavailable` if no answer comes, and `invalid_job` if asking again would not help.
  http_response send(const http_request& request);

  /// Of the latest response; empty if it has none.
  [[nodiscard]] std::string response_header(const char* name) const;

  /// As one segment of a path.
  static std::string escaped(std::string_view text);

private:
  struct session;

  std::unique_ptr<session> session_;
  std::string address_;
};

} // namespace weir
