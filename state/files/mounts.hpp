#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace weir {

/// The type of the file system that holds `path`, or would hold it, if that is one that other
/// machines can write to as well. `table` lists the mounts.
std::optional<std::string>
network_file_system_of(const std::filesystem::path& path,
                       const std::filesystem::path& table = "/proc/self/mounts");

} // namespace weir
