#pragma once

// Whoever holds blocks writes them to the mirror, and writes them again to keep its packs dense and
// few. Only the run that has claimed the mirror frees packs, once no checkpoint needs them.

#include <weir/state/checkpoints/pack_index.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

#include <functional>
#include <span>
#include <vector>

namespace weir {

inline constexpr std::size_t full_pack_bytes = std::size_t{16} << 20U;

/// Puts the blocks into as few packs as they fit, and adds those to `written`. Their names begin
/// with `stem`, which nobody may ever use again.
void put_packs(mirror_medium& medium, const std::string& stem, std::span<const block> blocks,
               pack_list& written);

/// Passes on the `wanted` blocks of one pack at a time. Throws `damaged_state` if a pack is missing
/// or has changed.
void read_packs(mirror_medium& medium, const pack_list& packs, const std::set<block_id>& wanted,
                const std::function<void(std::vector<block>)>& take);

/// Those of the `held` blocks that should go into a new pack: the last few of a pack, and those of
/// many small packs. They are bounded in proportion to the `fresh_bytes` that are written anyway.
std::vector<block_id> blocks_to_repack(const pack_index& index, const std::set<block_id>& held,
                                       std::size_t fresh_bytes);

} // namespace weir
