#pragma once

#include <weir/state/blocks/block.hpp>

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace weir {

/// An entry of a mirror that holds blocks end to end, so that a checkpoint costs few writes.
struct block_pack {
  std::string name;

  /// In order, each with its size.
  std::vector<std::pair<block_id, std::size_t>> blocks;
  std::size_t stored_bytes = 0;
};

using pack_list = std::vector<std::shared_ptr<const block_pack>>;

/// Says which pack has a block. One that was written again counts in its newest pack only.
class pack_index {
public:
  struct place {
    block_id id;

    /// Its position in `packs`.
    std::size_t pack = 0;
    std::size_t bytes = 0;
  };

  pack_index() = default;
  explicit pack_index(pack_list oldest_first);

  [[nodiscard]] const pack_list& packs() const { return packs_; }

  /// Null if no pack has it.
  [[nodiscard]] const place* find(const block_id& id) const;

  /// The packs that these blocks need, oldest first. Blocks that none has are ignored.
  [[nodiscard]] pack_list packs_with(const std::set<block_id>& ids) const;

private:
  pack_list packs_;

  /// By id, and then newest first.
  std::vector<place> places_;
};

} // namespace weir
