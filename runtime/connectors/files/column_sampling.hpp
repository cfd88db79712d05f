#pragma once

#include <weir/runtime/connectors/files/file_options.hpp>
#include <weir/runtime/connectors/files/text_window.hpp>

namespace weir {

/// JSON Lines if the text starts with an object or an array, and else CSV; nothing if it is empty.
std::optional<file_format> format_by_content(text_window& text);

/// The columns that one file offers, as `file_input::columns` describes them. Of a pipe it waits
/// for the first row, and for others only while they keep coming.
std::vector<std::string> sample_columns(text_window& text, file_format format,
                                        std::span<const std::string> named);

} // namespace weir
