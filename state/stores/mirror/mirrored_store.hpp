#pragma once

#include <weir/state/checkpoints/checkpoint_store.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

namespace weir {

/// Whether `restore_from_mirror` would change `store`. Alters nothing.
bool is_behind_mirror(checkpoint_store& store, const checkpoint_mirror& mirror);

/// Brings `store` up to the mirror if that is ahead, as it is of an empty one, and alters nothing
/// else. Returns whether it did. Throws `incompatible_state` if the two are of different jobs.
bool restore_from_mirror(checkpoint_store& store, const checkpoint_mirror& mirror);

/// A store whose calls return only once the mirror has the change too.
std::unique_ptr<checkpoint_store> with_mirror(std::unique_ptr<checkpoint_store> store,
                                              const checkpoint_mirror& mirror);

} // namespace weir
