#pragma once

#include <weir/runtime/connectors/s3/aws_profile.hpp>
#include <weir/runtime/connectors/s3/s3_options.hpp>

namespace weir {

struct s3_location {
  std::string bucket;

  /// Empty, or ends with a slash.
  std::string prefix;

  [[nodiscard]] std::string url() const;
};

/// Checks all that does not depend on the environment. Throws `invalid_job`.
s3_location checked_location(const s3_options& options);

struct aws_keys {
  std::string id;
  std::string secret;
  std::string session_token;

  /// Where they were found, for messages.
  std::string origin;

  /// They are in a file, in which another program may replace them.
  bool is_renewable = false;

  bool operator==(const aws_keys&) const = default;
};

/// The options, with their gaps filled.
struct s3_settings {
  /// Where the paths of objects start.
  std::string bucket_url;
  std::string region;
  std::string ca_file;
  aws_keys keys;
};

/// Reads files, and asks no server. Throws `invalid_job`.
s3_settings resolve_s3_settings(const s3_options& options, const aws_environment& environment);

} // namespace weir
