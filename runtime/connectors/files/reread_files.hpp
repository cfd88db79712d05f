#pragma once

#include <weir/runtime/connectors/files/text_reader.hpp>

namespace weir {

/// The text that a partition has read, and the file that holds it now.
struct read_text {
  partition which;
  std::string label;
  std::filesystem::path path;
  text_position end;

  /// A writer may still be adding to the file.
  bool growing = false;
};

/// Reads each text once more, and nothing that follows it.
std::unique_ptr<source_reader> reread_files(std::vector<read_text> texts, text_reading how,
                                            const connector_context& context);

} // namespace weir
