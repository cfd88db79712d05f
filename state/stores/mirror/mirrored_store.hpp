#pragma once

#include <weir/state/checkpoints/checkpoint_store.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

namespace weir {

/// What a store takes from a mirror when it catches up.
enum class mirror_part : std::uint8_t {
  all,
  /// For a coordinator whose workers fetch their own blocks. It takes no longer for a large state.
  /// A checkpoint that must be migrated still comes whole. `read_partial` reads such a store.
  manifest,
};

/// Whether the mirror has a later checkpoint or attempt than `store`. Alters nothing.
bool is_behind_mirror(checkpoint_store& store, const checkpoint_mirror& mirror);

/// Brings `store` up to the mirror if that is ahead, as it is of an empty one, or has wanted blocks
/// that the store lacks, and alters nothing else. Returns whether it did. Throws
/// `incompatible_state` if the two are of different jobs.
bool restore_from_mirror(checkpoint_store& store, const checkpoint_mirror& mirror,
                         mirror_part wanted = mirror_part::all);

/// The same for a standby's store, which also drops a job that the mirror has discarded.
void follow_mirror(checkpoint_store& store, const checkpoint_mirror& mirror, mirror_part wanted);

/// A store whose calls return only once the mirror has the change too.
std::unique_ptr<checkpoint_store> with_mirror(std::unique_ptr<checkpoint_store> store,
                                              const checkpoint_mirror& mirror,
                                              mirror_part wanted = mirror_part::all);

} // namespace weir
