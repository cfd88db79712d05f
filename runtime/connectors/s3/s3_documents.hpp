#pragma once

// The XML that S3 speaks.

#include <optional>
#include <string>
#include <vector>

namespace weir {

/// All are empty if the answer is not one of S3's errors.
struct s3_fault {
  std::string code;
  std::string message;
  std::string region;
};

s3_fault parse_s3_fault(const std::string& body);

struct s3_page {
  std::vector<std::string> keys;
  bool is_truncated = false;
  std::string continuation_token;
};

/// Nothing if it is not a listing.
std::optional<s3_page> parse_s3_page(const std::string& body);

/// For DeleteObjects, which is then to answer only with its failures.
std::string write_s3_deletion(const std::vector<std::string>& keys);

/// The keys that were not deleted; nothing if it is not the answer to a deletion.
std::optional<std::vector<std::string>> parse_s3_deletion(const std::string& body);

} // namespace weir
