#pragma once

#include <weir/serialization/text/strings.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// Names and messages can hold any bytes, which Boost.JSON passes on, and JSON must be UTF-8.
inline std::string json_text(const boost::json::value& value) {
  return repaired_utf8(boost::json::serialize(value));
}

/// Null if it is empty.
inline boost::json::value json_unless_empty(std::string_view text) {
  if (text.empty()) return nullptr;
  return boost::json::string{text};
}

inline boost::json::value json_or_null(std::optional<std::uint64_t> count) {
  if (!count) return nullptr;
  return *count;
}

} // namespace weir
