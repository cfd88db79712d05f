#pragma once

// Where workers write their own blocks to the mirror, the coordinator's store lacks them. A store
// holds every block that its manifest names, so it then gets a wrapper: a checkpoint of one stage,
// with the real manifest as data and with the blocks that are at hand.

#include <weir/serialization/base/error.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>
#include <weir/state/checkpoints/pack_index.hpp>

#include <map>
#include <set>

namespace weir {

struct partial_checkpoint {
  /// Null if the store has none.
  std::shared_ptr<const checkpoint> state;

  /// The sizes of the blocks that it names without their bytes, and the mirror that has those.
  std::map<block_id, std::size_t> absent;
  std::string mirror;

  /// For a use that needs every block, and does not have that mirror.
  [[nodiscard]] error lacks_blocks(std::string_view remedy) const;
};

/// The latest checkpoint of a store that may have had `save_partial`.
partial_checkpoint read_partial(checkpoint_store& store);

/// Saves `next`, whose blocks may lack their bytes if they are among the `held` ones of the store's
/// latest checkpoint, or in the `packs` of `mirror`. Updates `held`, and returns the bytes written.
std::size_t save_partial(checkpoint_store& store, const checkpoint& next, std::set<block_id>& held,
                         const pack_index& packs, const std::string& mirror);

} // namespace weir
