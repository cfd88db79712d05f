#include <weir/runtime/frontends/cpp/mirror.hpp>

#include <weir/state/stores/folder/folder_mirror.hpp>

namespace weir {

std::shared_ptr<const checkpoint_mirror> folder_mirror(std::filesystem::path folder) {
  return make_folder_mirror(std::move(folder), real_file_system());
}

} // namespace weir
