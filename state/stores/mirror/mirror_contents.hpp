#pragma once

// A mirror holds packs, an index and the head. The index is the manifest and the list of packs,
// oldest first. The head is the job's record and the name of the index. The last two are rows, and
// every entry ends in its checksum.

#include <weir/serialization/base/error.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>
#include <weir/state/checkpoints/pack_index.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

#include <optional>

namespace weir {

struct mirror_contents {
  job_record job;

  /// The id of the job whose state a fresh start has discarded last, if any.
  std::string discarded;

  /// 0 if there is none, and then there is no index either.
  checkpoint_id latest = 0;
  std::string index_name;
  std::size_t index_bytes = 0;

  std::string manifest;
  std::shared_ptr<const pack_index> packs = std::make_shared<pack_index>();

  /// Empty if the mirror has no head.
  static mirror_contents read_from(mirror_medium& medium, const std::optional<std::string>& head);

  [[nodiscard]] std::string encode_head() const;
  [[nodiscard]] std::string encode_index() const;

  /// All but the head.
  [[nodiscard]] mirror_medium::entry_sizes entries() const;
};

std::optional<std::string> read_mirror_head(mirror_medium& medium);

/// The record in the head, without a look at the index. Empty if there is none.
job_record read_mirrored_job(mirror_medium& medium);

error damaged_mirror(const mirror_medium& medium, const std::string& name, const char* finding);

/// Visits the content of each entry. Throws `damaged_state` if one is missing or has changed.
void read_verified(mirror_medium& medium, std::set<std::string> names,
                   const mirror_medium::entry_visitor& visit);

} // namespace weir
