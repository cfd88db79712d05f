#include <weir/runtime/execution/job_store.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/stores/lmdb/lmdb_store.hpp>
#include <weir/state/stores/memory/memory_store.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>

namespace weir {

std::unique_ptr<checkpoint_store> open_store_to_run(const run_options& options,
                                                    const store_notice& tell) {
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
  auto store = open_lmdb_store(options.state_dir, store_access::inspect);
  if (!options.mirror || !store->job().id.empty()) return store;
  store = std::make_unique<memory_store>();
  restore_from_mirror(*store, *options.mirror);
  return store;
}

} // namespace weir
