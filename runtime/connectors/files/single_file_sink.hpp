#pragma once

#include <weir/runtime/connectors/files/staging.hpp>

namespace weir {

/// One file that grows by committed rows. Each checkpoint says at which offset its staged text
/// belongs, so a commit that is repeated writes the same bytes to the same place.
std::shared_ptr<const sink_connector> make_single_file_sink(std::filesystem::path file,
                                                            file_format format, bool keep_formulas);

} // namespace weir
