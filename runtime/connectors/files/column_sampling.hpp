#pragma once

#include <weir/runtime/connectors/files/file_options.hpp>
#include <weir/runtime/connectors/files/text_window.hpp>

namespace weir {

/// JSON Lines if the text starts with an object or an array, and else CSV; nothing if it is empty.
std::optional<file_format> format_by_content(text_window& text);

/// The names in a CSV file's header, with `named` treated as by `file_input::columns`. Of a pipe,
/// both functions wait for the first row, and for others only while they keep coming.
std::vector<std::string> sample_header(text_window& text, const csv_dialect& dialect,
                                       std::span<const std::string> named);

/// The columns that the first 1,000 rows of a JSON file offer, and further rows while `spare_bytes`
/// last.
std::vector<std::string> sample_fields(text_window& text, file_format format,
                                       std::span<const std::string> named,
                                       std::size_t& spare_bytes);

} // namespace weir
