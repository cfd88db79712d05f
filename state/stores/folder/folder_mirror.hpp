#pragma once

#include <weir/state/files/file_system.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

namespace weir {

/// One plain file for each entry, with no locks and no mapping, so that a network disk will do.
std::shared_ptr<const checkpoint_mirror> make_folder_mirror(std::filesystem::path folder,
                                                            file_system& files);

} // namespace weir
