#include <weir/state/stores/lmdb/block_table.hpp>

#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <algorithm>
#include <set>

namespace weir::lmdb {
namespace {

/// LMDB copies all that a transaction writes to the heap.
constexpr std::size_t most_transaction_bytes = std::size_t{16} << 20;

} // namespace

bool block_table::notice(std::string_view key) {
  static_assert(std::has_unique_object_representations_v<block_key>);
  if (key.size() != sizeof(block_key)) return false;
  const entry found{.key = load<block_key>(key.data())};
  next_position_ = __builtin_bswap64(found.key.position) + 1;
  const auto [place, is_new] = entries_.try_emplace(found.key.id, found);
  if (!is_new) forgotten_.push_back(std::exchange(place->second, found));
  return true;
}

void block_table::keep_only(std::span<const block* const> named) {
  for (const block* each : named) {
    const auto found = entries_.find(each->id);
    if (found == entries_.end()) {
      throw file_->folder().damaged("block " + to_string(each->id) + " is missing");
    }
    found->second.named = true;
  }
  std::erase_if(entries_, [&](const auto& each) {
    if (!each.second.named) forgotten_.push_back(each.second);
    return !each.second.named;
  });
}

std::size_t block_table::store(std::span<const block* const> blocks,
                               const std::function<void(transaction&)>& put_manifest) {
  ++call_;
  std::vector<const block*> fresh;
  std::set<block_id> fresh_ids;
  for (const block* each : blocks) {
    if (const auto found = entries_.find(each->id); found != entries_.end()) {
      found->second.wanted_by = call_;
    } else if (fresh_ids.insert(each->id).second) {
      WEIR_ASSERT(has_bytes(*each));
      fresh.push_back(each);
    }
  }

  std::size_t written = 0;
  std::size_t pending = 0;
  auto first = fresh.begin();
  for (auto next = first; next != fresh.end(); ++next) {
    if (pending >= most_transaction_bytes) {
      write({std::exchange(first, next), next}, {});
      pending = 0;
    }
    pending += (*next)->bytes.view.size();
    written += (*next)->bytes.view.size();
  }
  if (put_manifest || first != fresh.end()) write({first, fresh.end()}, put_manifest);
  return written;
}

void block_table::write(std::span<const block* const> fresh,
                        const std::function<void(transaction&)>& put_manifest) {
  // Leases end on any thread, so what to erase is decided once.
  std::vector<block_id> unused;
  for (const auto& [id, each] : entries_) {
    const bool needed = each.wanted_by == call_ || (each.named && !put_manifest);
    if (!needed && each.lent.expired()) unused.push_back(id);
  }
  const auto abandoned = std::partition(forgotten_.begin(), forgotten_.end(),
                                        [](const entry& each) { return !each.lent.expired(); });
  std::vector<block_key> keys;
  file_->write([&](transaction& changes) {
    for (const block_id& id : unused) changes.erase(entries_.at(id).key.bytes());
    std::for_each(abandoned, forgotten_.end(),
                  [&](const entry& each) { changes.erase(each.key.bytes()); });
    for (const block* each : fresh) {
      keys.push_back(
          {__builtin_bswap64(next_position_++), each->id, checksum_of(each->bytes.view)});
      changes.put(keys.back().bytes(), each->bytes.view);
    }
    if (put_manifest) put_manifest(changes);
  });

  // Only now, so that a failed write leaves the index true to the file.
  for (const block_id& id : unused) entries_.erase(id);
  forgotten_.erase(abandoned, forgotten_.end());
  for (const block_key& key : keys) {
    entries_[key.id] = {.key = key, .verified = true, .wanted_by = call_};
  }
  if (!put_manifest) return;
  for (auto& [id, each] : entries_) each.named = each.wanted_by == call_;
}

void block_table::lend(std::span<block* const> blocks) {
  std::vector<entry*> unverified;
  std::vector<checked_bytes> pieces;
  file_->read([&](const transaction& state) {
    for (block* each : blocks) {
      entry& stored = entries_.at(each->id);
      std::shared_ptr<const lease> held = stored.lent.lock();
      if (!held) {
        const std::optional<std::string_view> value = state.get(stored.key.bytes());
        if (!value) throw file_->folder().damaged("block " + to_string(each->id) + " is missing");
        auto granted = std::make_shared<lease>(lease{.file = file_, .bytes = *value});
        if (!file_->stays_in_place(value->size())) {
          granted->copy.append(*value);
          granted->bytes = granted->copy.view();
        }
        stored.lent = held = std::move(granted);
        if (!stored.verified) {
          unverified.push_back(&stored);
          pieces.push_back({held->bytes, stored.key.checksum});
        }
      }
      each->bytes = {held->bytes, held};
      each->mapped = held->copy.empty();
    }
  });
  if (const std::optional<std::size_t> bad = first_damaged(pieces)) {
    throw file_->folder().damaged("block " + to_string(unverified[*bad]->key.id) +
                                  " fails its checksum");
  }
  for (entry* each : unverified) each->verified = true;
}

void block_table::forget_ids() {
  for (const auto& [id, each] : entries_) forgotten_.push_back(each);
  entries_.clear();
}

} // namespace weir::lmdb
