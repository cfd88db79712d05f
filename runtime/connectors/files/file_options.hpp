#pragma once

#include <weir/serialization/base/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir {

enum class file_format : std::uint8_t { csv, jsonl, debezium };

struct file_options {
  /// Default: from the extension; CSV for a sink's folder.
  std::optional<file_format> format = {};

  /// Source: more spellings of null.
  std::vector<std::string> nulls = {};

  /// Source: keep reading as files grow and appear.
  bool follow = false;

  /// Sink: gather checkpoints into one part for this long.
  std::optional<duration> roll = {};

  /// Every node of a cluster sees these files at this path.
  bool shared = false;

  /// Sink: in a single CSV file, write text that a spreadsheet would take for a formula as it is.
  bool keep_formulas = false;
};

} // namespace weir
