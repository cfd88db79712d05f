#pragma once

#include <weir/runtime/connectors/files/staging.hpp>

namespace weir {

/// A folder of parts. Each is a staged file that the committer renames.
std::shared_ptr<const sink_connector>
make_part_sink(std::filesystem::path folder, file_format format, const file_options& options);

} // namespace weir
