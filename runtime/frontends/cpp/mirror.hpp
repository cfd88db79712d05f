#pragma once

#include <weir/runtime/execution/run_options.hpp>

namespace weir {

/// For `run_options::mirror`: a folder on another disk, such as a network disk.
std::shared_ptr<const checkpoint_mirror> folder_mirror(std::filesystem::path folder);

} // namespace weir
