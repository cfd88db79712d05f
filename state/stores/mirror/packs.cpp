#include <weir/state/stores/mirror/packs.hpp>

#include <weir/state/stores/lmdb/checksums.hpp>
#include <weir/state/stores/mirror/mirror_contents.hpp>

#include <fmt/core.h>

#include <bit>
#include <map>

namespace weir {
namespace {

/// A pack is written anew when less than one part in this many of it is still needed.
constexpr std::size_t most_waste = 4;

/// Every checkpoint lists all packs, and state that lasts would add one each time. So small ones
/// are merged once this many are within a factor of 8 in size, which writes a block again at most
/// once for each such factor.
constexpr std::size_t most_small_packs_alike = 16;
constexpr std::size_t small_pack_bytes = full_pack_bytes / 8;

struct pack_use {
  std::vector<block_id> blocks;
  std::size_t bytes = 0;

  [[nodiscard]] bool is_small() const { return bytes < small_pack_bytes; }
  [[nodiscard]] std::size_t tier() const { return std::bit_width(bytes) / 3; }
};

} // namespace

void put_packs(mirror_medium& medium, const std::string& stem, std::span<const block> blocks,
               pack_list& written) {
  for (std::size_t number = 0; !blocks.empty(); ++number) {
    block_pack made{.name = fmt::format("{}-{}.pack", stem, number)};
    std::string bytes;
    for (; !blocks.empty() && bytes.size() < full_pack_bytes; blocks = blocks.subspan(1)) {
      made.blocks.emplace_back(blocks.front().id, blocks.front().bytes.view.size());
      bytes += blocks.front().bytes.view;
    }
    bytes = lmdb::with_checksum(std::move(bytes));
    made.stored_bytes = bytes.size();
    medium.put(made.name, bytes);
    written.push_back(std::make_shared<const block_pack>(std::move(made)));
  }
}

void read_packs(mirror_medium& medium, const pack_list& packs, const std::set<block_id>& wanted,
                const std::function<void(std::vector<block>)>& take) {
  std::map<std::string, const block_pack*> by_name;
  std::set<std::string> names;
  for (const auto& each : packs) {
    by_name.emplace(each->name, each.get());
    names.insert(each->name);
  }
  read_verified(medium, std::move(names), [&](const std::string& name, std::string_view rest) {
    std::vector<block> blocks;
    for (const auto& [id, size] : by_name.at(name)->blocks) {
      if (size > rest.size()) throw damaged_mirror(medium, name, "is too short");
      if (wanted.contains(id)) {
        byte_buffer aligned;
        aligned.room(size + 1);
        aligned.append(rest.substr(0, size));
        blocks.push_back({.id = id, .bytes = aligned.share()});
      }
      rest.remove_prefix(size);
    }
    if (!rest.empty()) throw damaged_mirror(medium, name, "is too long");
    take(std::move(blocks));
  });
}

std::vector<block_id> blocks_to_repack(const pack_index& index, const std::set<block_id>& held,
                                       std::size_t fresh_bytes) {
  std::map<std::size_t, pack_use> uses;
  for (const block_id& id : held) {
    if (const pack_index::place* found = index.find(id)) {
      uses[found->pack].blocks.push_back(id);
      uses[found->pack].bytes += found->bytes;
    }
  }
  std::map<std::size_t, std::size_t> alike;
  for (const auto& [position, use] : uses) alike[use.tier()] += use.is_small() ? 1 : 0;

  // Tasks that have moved find all their packs sparse, and must not hold up one checkpoint for all.
  const std::size_t most_bytes = fresh_bytes + 2 * full_pack_bytes;
  std::vector<block_id> chosen;
  std::size_t bytes = 0;
  for (const auto& [position, use] : uses) {
    if (bytes >= most_bytes) break;
    if (use.bytes * most_waste < index.packs()[position]->stored_bytes ||
        (use.is_small() && alike[use.tier()] >= most_small_packs_alike)) {
      chosen.insert(chosen.end(), use.blocks.begin(), use.blocks.end());
      bytes += use.bytes;
    }
  }
  return chosen;
}

} // namespace weir
