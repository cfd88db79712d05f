#pragma once

#include <weir/runtime/connectors/http/http_client.hpp>
#include <weir/runtime/connectors/s3/s3_documents.hpp>
#include <weir/runtime/connectors/s3/s3_settings.hpp>
#include <weir/serialization/base/error.hpp>

#include <random>

namespace weir {

struct s3_answer {
  long status = 0;
  std::string body;
  s3_fault fault = {};

  [[nodiscard]] bool succeeded() const { return status / 100 == 2; }
};

/// Signs requests to one bucket, repeats them, and words their failures.
class s3_client {
public:
  /// Does not connect yet.
  s3_client(s3_options options, aws_environment environment);

  [[nodiscard]] const s3_location& location() const { return location_; }

  /// Repeats the request for a few seconds while that may help, and then throws `unavailable`. Any
  /// other answer is the caller's to judge.
  s3_answer send(http_request request);

  /// `right` is the IAM action that the request needs.
  [[noreturn]] void fail(const s3_answer& answer, std::string_view right) const;
  [[noreturn]] void fail(errc code, const std::string& reason) const;

private:
  void configure();
  bool has_new_keys();
  s3_answer send_once(http_request request);
  [[nodiscard]] std::string words_of(const s3_answer& answer) const;

  s3_options options_;
  aws_environment environment_;
  s3_location location_;
  s3_settings settings_;
  std::optional<http_client> http_;
  std::minstd_rand jitter_{std::random_device{}()};
};

} // namespace weir
