#pragma once

#include <weir/state/checkpoints/checkpoint_store.hpp>

#include <filesystem>
#include <memory>

namespace weir {

enum class store_access {
  /// Creates the folder if need be, and admits no second run while it is open.
  run,
  /// Alters nothing and works beside a run in another process, whose file grows for as long as this
  /// stays open. Sees the state as it was at opening. A missing folder reads as an empty store.
  /// A process that may not write the folder is refused beside a run, and keeps one from starting.
  inspect,
};

/// The folder stays open, and locked, until the store and every block from it are gone.
std::unique_ptr<checkpoint_store> open_lmdb_store(const std::filesystem::path& folder,
                                                  store_access access);

} // namespace weir
