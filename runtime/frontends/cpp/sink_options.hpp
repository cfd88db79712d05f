#pragma once

#include <weir/runtime/frontends/cpp/record.hpp>

namespace weir {

struct sink_options {
  /// Rows per second of wall time.
  std::optional<double> rate = {};

  /// A row that the destination rejects leaves on `bad()` instead of failing the job. Default:
  /// that of a source that the sink reads directly, and otherwise false.
  std::optional<bool> skip_bad_rows = {};
};

/// A row that a sink's destination has rejected.
struct rejected_record {
  std::string reason;

  /// As a JSON object.
  std::string row;
};
BOOST_DESCRIBE_STRUCT(rejected_record, (), (reason, row))

} // namespace weir
