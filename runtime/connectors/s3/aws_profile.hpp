#pragma once

#include <functional>
#include <map>
#include <string>

namespace weir {

/// Yields a variable's value, which is empty if it is not set.
using aws_environment = std::function<std::string(const char* name)>;

std::string process_variable(const char* name);

/// One profile of the two files that AWS's tools share.
struct aws_profile {
  std::string name;
  bool exists = false;

  /// A nested setting has a dot, as in `s3.addressing_style`. Those of the profile's `services`
  /// section are among them.
  std::map<std::string, std::string> settings = {};

  /// Empty if it is not set.
  [[nodiscard]] std::string operator[](const std::string& key) const;
};

/// A file that is not there counts as empty. Throws `invalid_job` for one that cannot be read.
aws_profile read_aws_profile(const std::string& name, const aws_environment& environment);

} // namespace weir
