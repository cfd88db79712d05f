#pragma once

#include <weir/actors/contracts/sink.hpp>
#include <weir/runtime/connectors/files/file_options.hpp>

#include <filesystem>

namespace weir {

/// `path` is a folder of parts, one file if it ends in `.csv` or `.jsonl`, or `-`.
std::shared_ptr<const sink_connector> make_file_sink(const std::filesystem::path& path,
                                                     const file_options& options);

} // namespace weir
