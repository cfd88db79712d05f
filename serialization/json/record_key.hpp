#pragma once

// A tombstone has only its key to say which row it deletes, and producers spell keys in many ways.

#include <weir/serialization/text/row_format.hpp>

namespace weir {

enum class key_dialect : std::uint8_t {
  /// A JSON object with the key's columns, or else the text of its one column.
  bare,

  /// Also a JSON string, Kafka Connect's `schema` and `payload` around any JSON, and Connect's
  /// `Struct{NAME=TEXT}`.
  any,
};

struct record_key {
  /// A JSON object with at least one field.
  std::string object;

  /// Connect's, if it came with one.
  std::string schema = {};

  /// The key was a single value, which `schema` then describes.
  bool is_scalar = false;
};

/// Throws `bad_input` if the bytes do not have a value for each of `row_format::key`.
record_key read_record_key(std::string_view bytes, const row_format& rows, key_dialect dialect);

} // namespace weir
