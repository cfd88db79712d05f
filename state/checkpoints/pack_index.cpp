#include <weir/state/checkpoints/pack_index.hpp>

#include <algorithm>
#include <tuple>

namespace weir {

pack_index::pack_index(pack_list oldest_first) : packs_{std::move(oldest_first)} {
  for (std::size_t position = 0; position < packs_.size(); ++position) {
    for (const auto& [id, bytes] : packs_[position]->blocks)
      places_.push_back({id, position, bytes});
  }
  std::ranges::sort(places_, [](const place& one, const place& other) {
    return std::tie(one.id, other.pack) < std::tie(other.id, one.pack);
  });
}

const pack_index::place* pack_index::find(const block_id& id) const {
  const auto found = std::ranges::lower_bound(places_, id, {}, &place::id);
  return found == places_.end() || found->id != id ? nullptr : &*found;
}

pack_list pack_index::packs_with(const std::set<block_id>& ids) const {
  std::set<std::size_t> positions;
  for (const block_id& id : ids) {
    if (const place* found = find(id)) positions.insert(found->pack);
  }
  pack_list needed;
  needed.reserve(positions.size());
  for (const std::size_t position : positions) needed.push_back(packs_[position]);
  return needed;
}

} // namespace weir
