#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// A TOML value, free of the parser's heavy headers.
struct job_value {
  enum class kind : std::uint8_t { text, integer, real, boolean, date, list, table };

  kind what = kind::table;

  /// Its name in the table that holds it.
  std::string key;

  /// Of a scalar: its value. Numbers are decimal.
  std::string text;

  std::uint32_t line = 0;

  /// Of a list or table, in the order of the file.
  std::vector<job_value> items;

  /// In its line; 0 if that is not known.
  std::uint32_t column = 0;
};

/// Throws `invalid_job` with `label` and the line if `text` is not TOML.
job_value parse_toml(std::string_view text, const std::string& label);

} // namespace weir
