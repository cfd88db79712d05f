#include <weir/runtime/execution/job_store.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/files/mounts.hpp>
#include <weir/state/stores/lmdb/lmdb_store.hpp>
#include <weir/state/stores/memory/memory_store.hpp>
#include <weir/state/stores/mirror/partial_checkpoint.hpp>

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

/// A store without the calls to its mirror. Only a check can do without blocks that are there.
class folder_alone final : public checkpoint_store {
public:
  folder_alone(std::unique_ptr<checkpoint_store> own, bool needs_blocks)
      : own_{std::move(own)}, needs_blocks_{needs_blocks} {}

  job_record job() override { return own_->job(); }
  void set_job(const job_record& record) override { own_->set_job(record); }
  std::size_t save(const checkpoint& next) override { return own_->save(next); }
  std::vector<block> spill(std::span<const block> blocks) override { return own_->spill(blocks); }
  void clear() override { own_->clear(); }

  std::shared_ptr<const checkpoint> latest() override {
    partial_checkpoint found = read_partial(*own_);
    if (found.absent.empty() || !needs_blocks_) return std::move(found.state);
    throw found.lacks_blocks("give the job that mirror again. To do without it from then on, run "
                             "the job once with it, and without workers");
  }

private:
  std::unique_ptr<checkpoint_store> own_;
  bool needs_blocks_;
};

} // namespace

mirror_part mirror_part_for(const run_options& options) {
  return options.cluster && options.mirror->reaches_workers() ? mirror_part::manifest
                                                              : mirror_part::all;
}

std::unique_ptr<checkpoint_store>
open_store_to_run(const run_options& options, const store_notice& tell, const standby_wait& wait) {
  require_local_folder(options.state_dir);
  auto store = open_lmdb_store(options.state_dir, store_access::run);
  if (!options.mirror) return std::make_unique<folder_alone>(std::move(store), true);
  const mirror_part wanted = mirror_part_for(options);
  if (wait && !wait([&] { follow_mirror(*store, *options.mirror, wanted); })) return nullptr;
  try {
    // Also before a fresh start, which must know the job whose output it discards.
    if (restore_from_mirror(*store, *options.mirror, wanted) && !options.fresh)
      tell("restored " + options.state_dir.string() + " from its mirror");
  } catch (const error& cause) {
    if (!options.fresh || cause.code() != errc::damaged_state) throw;
  }
  return with_mirror(std::move(store), *options.mirror, mirror_part_for(options));
}

std::unique_ptr<checkpoint_store> open_store_to_check(const run_options& options) {
  require_local_folder(options.state_dir);
  auto store = open_lmdb_store(options.state_dir, store_access::inspect);
  if (!options.mirror) return std::make_unique<folder_alone>(std::move(store), true);
  partial_checkpoint own;
  if (!store->job().id.empty() && !is_behind_mirror(*store, *options.mirror)) {
    own = read_partial(*store);
    if (own.absent.empty()) return store;
  }
  // A state that workers share may be far larger than this machine's memory.
  store = std::make_unique<memory_store>();
  restore_from_mirror(*store, *options.mirror,
                      options.mirror->reaches_workers() ? mirror_part::manifest : mirror_part::all);
  store = std::make_unique<folder_alone>(std::move(store), false);
  if (const auto found = store->latest();
      !own.absent.empty() && (!found || found->id < own.state->id))
    throw own.lacks_blocks("the job's mirror does not have it. Name the one that does");
  return store;
}

} // namespace weir
