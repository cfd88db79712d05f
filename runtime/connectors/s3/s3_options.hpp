#pragma once

#include <weir/serialization/base/time.hpp>

#include <optional>
#include <string>

namespace weir {

/// What is left empty comes from the environment, and then from `~/.aws/credentials` and
/// `~/.aws/config`, of the process that connects.
struct s3_options {
  /// `s3://BUCKET/PREFIX`.
  std::string url = {};

  /// Of a store other than Amazon's, as in `https://minio.example:9000`.
  std::string endpoint = {};
  std::string region = {};
  std::string profile = {};

  std::string access_key_id = {};
  std::string secret_access_key = {};
  std::string session_token = {};

  /// A PEM file of the authorities to trust in place of the system's.
  std::string ca_file = {};

  /// Whether the bucket is named in the path rather than in the host. By default it is if there is
  /// an endpoint, or if its name cannot be part of a host's.
  std::optional<bool> path_style = {};

  /// A request on which no byte moves for this long is sent again, with twice the time.
  duration timeout = std::chrono::seconds{2};
};

} // namespace weir
