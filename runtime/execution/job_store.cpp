#include <weir/runtime/execution/job_store.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/files/mounts.hpp>
#include <weir/state/stores/lmdb/lmdb_store.hpp>
#include <weir/state/stores/memory/memory_store.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// LMDB's map and its locks do not hold between machines.
void require_local_folder(const std::filesystem::path& folder) {
  const std::optional<std::string> type = network_file_system_of(folder);
  if (!type) return;
  throw error{errc::invalid_job,
              fmt::format("the state folder {0} is on a network file system ({1}), where it could "
                          "be corrupted. Keep it on a local disk, and give the job a `mirror` on "
                          "the network one; `weir backup {0} LOCAL_DIR` moves existing state",
                          folder.string(), type.value())};
}

} // namespace

std::unique_ptr<checkpoint_store> open_store_to_run(const run_options& options,
                                                    const store_notice& tell) {
  require_local_folder(options.state_dir);
  auto store = open_lmdb_store(options.state_dir, store_access::run);
  if (!options.mirror) return store;
  try {
    // Also before a fresh start, which must know the job whose output it discards.
    if (restore_from_mirror(*store, *options.mirror) && !options.fresh)
      tell("restored " + options.state_dir.string() + " from its mirror");
  } catch (const error& cause) {
    if (!options.fresh || cause.code() != errc::damaged_state) throw;
  }
  return with_mirror(std::move(store), *options.mirror);
}

std::unique_ptr<checkpoint_store> open_store_to_check(const run_options& options) {
  require_local_folder(options.state_dir);
  auto store = open_lmdb_store(options.state_dir, store_access::inspect);
  if (!options.mirror) return store;
  if (!store->job().id.empty() && !is_behind_mirror(*store, *options.mirror)) return store;
  store = std::make_unique<memory_store>();
  restore_from_mirror(*store, *options.mirror);
  return store;
}

} // namespace weir
