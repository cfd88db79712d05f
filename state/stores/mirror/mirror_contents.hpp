#pragma once

// A mirror holds packs, an index and the head. A pack is blocks end to end, so that a checkpoint
// costs a few large writes. The index is the manifest and the list of packs. The head is the job's
// record and the name of the index. The last two are rows, and every entry ends in its checksum.

#include <weir/state/checkpoints/checkpoint_store.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

#include <optional>

namespace weir {

struct mirror_pack {
  /// In order, each with its size.
  std::vector<std::pair<block_id, std::size_t>> blocks;
  std::size_t stored_bytes = 0;
};

struct mirror_contents {
  job_record job;

  /// 0 if there is none, and then there is no index either.
  checkpoint_id latest = 0;
  std::string index_name;
  std::size_t index_bytes = 0;

  std::string manifest;
  std::map<std::string, mirror_pack> packs;

  /// Empty if the mirror has no head.
  static mirror_contents read_from(mirror_medium& medium, const std::optional<std::string>& head);

  [[nodiscard]] std::string encode_head() const;
  [[nodiscard]] std::string encode_index() const;

  /// All but the head.
  [[nodiscard]] mirror_medium::entry_sizes entries() const;
};

std::optional<std::string> read_mirror_head(mirror_medium& medium);

/// Visits the content of each entry. Throws `damaged_state` if one is missing or has changed.
void read_verified(mirror_medium& medium, std::set<std::string> names,
                   const mirror_medium::entry_visitor& visit);

} // namespace weir
