#pragma once

// Debezium writes decimals and bytes in Base64, JSON in strings, and dates, times and intervals as
// counts. These turn them into the text that PostgreSQL reads, which a column then takes like any
// other.

#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/text/row_format.hpp>

#include <vector>

namespace weir {

struct debezium_encoding {
  enum class form : std::uint8_t { plain, decimal, bytes, bits, json, date, timestamp, time };

  form what = form::plain;
  /// The digits after the point of a decimal, those of a second in a count, or the bits of a
  /// string.
  std::optional<int> scale = {};
  /// It is only what the column's type suggests, so a value that is fit as it is stays.
  bool is_assumed = false;
  /// Of an assumed decimal: whether the last text that could be only one of the two was Base64, and
  /// not a number.
  std::optional<bool> was_base64 = {};
};

/// For each column, by the `schema` of an event, or where that does not say, by its declared type.
std::vector<debezium_encoding> debezium_encodings(const row_format& rows, std::string_view schema);

/// The value as it is, or its decoded form in `to`, with `text_padding`. An array is decoded
/// element by element. Throws `bad_input` if it does not have its encoding.
cell decode_debezium(cell value, debezium_encoding& encoding, byte_buffer& to);

/// Whether it stands for a large value that an update did not change.
bool is_unavailable(cell value);

} // namespace weir
