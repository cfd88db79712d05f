#include <weir/state/stores/mirror/partial_checkpoint.hpp>

#include <weir/serialization/rows/row.hpp>
#include <weir/state/checkpoints/manifest.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// The name and type of the wrapper's stage, and the name of its part. That holds a row: the
/// mirror, the manifest, and the size of each absent block in the order of their ids.
constexpr const char* wrapper_name = "state in a mirror";

} // namespace

error partial_checkpoint::lacks_blocks(std::string_view remedy) const {
  return {errc::damaged_state,
          fmt::format("the state folder has only the manifest of checkpoint {}, whose blocks the "
                      "workers have written to the mirror in {}; {}",
                      state->id, mirror, remedy)};
}

partial_checkpoint read_partial(checkpoint_store& store) {
  std::shared_ptr<const checkpoint> stored = store.latest();
  if (!stored || stored->stages.size() != 1 || stored->stages[0].type != wrapper_name)
    return {std::move(stored)};
  const state_part& wrapped = stored->stages[0].snapshots.at(0).parts.at(0);
  std::map<block_id, const block*> present;
  for (const block& each : wrapped.blocks) present.emplace(each.id, &each);

  cell_reader cells{wrapped.data};
  partial_checkpoint found{.mirror = std::string{cells.next().bytes}};
  auto state = std::make_shared<checkpoint>(decode_checkpoint(cells.next().bytes));
  for_each_block(*state, [&](block& named) {
    if (const auto here = present.find(named.id); here != present.end()) {
      named = *here->second;
    } else {
      found.absent.emplace(named.id, 0);
    }
  });
  for (auto& [id, size] : found.absent) size = static_cast<std::size_t>(cells.next().integer());
  found.state = std::move(state);
  return found;
}

std::size_t save_partial(checkpoint_store& store, const checkpoint& next, std::set<block_id>& held,
                         const pack_index& packs, const std::string& mirror) {
  std::set<block_id> present;
  std::set<block_id> absent;
  state_part wrapped{.name = wrapper_name};
  for_each_block(next, [&](const block& named) {
    if (!has_bytes(named) && !held.contains(named.id)) {
      absent.insert(named.id);
    } else if (present.insert(named.id).second) {
      wrapped.blocks.push_back(named);
    }
  });
  std::size_t written = 0;
  if (absent.empty()) {
    written = store.save(next);
  } else {
    byte_buffer cells;
    row_writer{cells}.text(mirror).text(encode_checkpoint(next));
    for (const block_id& id : absent) {
      const pack_index::place* found = packs.find(id);
      WEIR_ASSERT(found != nullptr);
      // Instances may share a block, which only some of them have the bytes of.
      if (!present.contains(id)) row_writer{cells}.integer(static_cast<std::int64_t>(found->bytes));
    }
    wrapped.data = cells.view();
    stage_state stage{.name = wrapper_name, .type = wrapper_name, .stateful = true};
    stage.snapshots.emplace_back().parts.push_back(std::move(wrapped));
    written = store.save({.id = next.id, .taken_at = next.taken_at, .stages = {std::move(stage)}});
  }
  held = std::move(present);
  return written;
}

} // namespace weir
