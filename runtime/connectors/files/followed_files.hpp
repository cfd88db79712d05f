#pragma once

#include <weir/runtime/connectors/files/file_aliases.hpp>
#include <weir/runtime/connectors/files/file_names.hpp>
#include <weir/runtime/connectors/files/text_reader.hpp>

namespace weir {

/// A source of files that grow, appear and are rotated. A partition is a file's content, under
/// whatever name it has now.
std::shared_ptr<const source_connector> make_following_source(file_pattern pattern,
                                                              text_reading how,
                                                              file_aliases aliases,
                                                              const file_options& options);

} // namespace weir
