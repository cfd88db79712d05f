#include <weir/state/stores/mirror/mirrored_store.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>
#include <weir/state/stores/mirror/mirror_contents.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

constexpr std::size_t full_pack_bytes = std::size_t{16} << 20U;

/// A pack is written anew when less than one part in this many of it is still needed.
constexpr std::size_t most_waste = 4;

void require_one_job(const job_record& own, const job_record& mirrored,
                     const mirror_medium& medium) {
  if (own.id.empty() || mirrored.id.empty() || own.id == mirrored.id) return;
  throw error{errc::incompatible_state,
              fmt::format("the mirror in {} belongs to another job than the state folder does; "
                          "give each job a mirror of its own",
                          medium.label())};
}

/// Blocks in the store that is being filled. Holding them keeps them there.
using held_blocks = std::map<block_id, block>;

/// Goes pack by pack, so that a state larger than memory can be restored, and reads only the packs
/// with blocks that the store lacks, so that following a mirror costs only what is new.
void copy_checkpoint(mirror_medium& medium, const mirror_contents& from, checkpoint_store& to,
                     held_blocks& stored) {
  if (const auto before = to.latest())
    for_each_block(*before, [&](const block& named) { stored.emplace(named.id, named); });
  checkpoint restored = decode_checkpoint(from.manifest);
  std::set<block_id> lacking;
  for_each_block(restored, [&](const block& named) {
    if (!stored.contains(named.id)) lacking.insert(named.id);
  });
  std::set<std::string> names;
  for (const auto& [name, pack] : from.packs) {
    for (const auto& held : pack.blocks) {
      if (lacking.contains(held.first)) names.insert(name);
    }
  }
  read_verified(medium, names, [&](const std::string& name, std::string_view rest) {
    std::vector<block> blocks;
    for (const auto& [id, size] : from.packs.at(name).blocks) {
      const std::string_view bytes = rest.substr(0, size);
      rest = rest.substr(size);
      if (!lacking.contains(id)) continue;
      byte_buffer aligned;
      aligned.room(size + 1);
      aligned.append(bytes);
      blocks.push_back({.id = id, .bytes = aligned.share()});
    }
    for (const block& twin : to.spill(blocks)) stored.emplace(twin.id, twin);
  });
  for_each_block(restored, [&](block& named) { named = stored.at(named.id); });
  to.save(restored);
}

bool is_behind(checkpoint_store& store, const mirror_contents& found, const mirror_medium& medium) {
  const job_record own = store.job();
  require_one_job(own, found.job, medium);
  if (found.job.attempt > own.attempt) return true;
  const auto latest = store.latest();
  return found.latest > (latest ? latest->id : 0);
}

bool catch_up(checkpoint_store& store, mirror_contents found, mirror_medium& medium,
              held_blocks& stored) {
  if (!is_behind(store, found, medium)) return false;
  found.job.attempt = std::max(found.job.attempt, store.job().attempt);
  found.latest == 0 ? store.clear() : copy_checkpoint(medium, found, store, stored);
  // Last, so that a restore that is cut short is done again.
  store.set_job(found.job);
  return true;
}

/// A run that is still alive frees entries while they are being read, which is no damage.
template <class Use>
auto with_steady_contents(mirror_medium& medium, Use use) {
  constexpr int most_tries = 20;
  for (int tries = 1;; ++tries) {
    const std::optional<std::string> head = read_mirror_head(medium);
    try {
      return use(mirror_contents::read_from(medium, head));
    } catch (const error& cause) {
      if (cause.code() != errc::damaged_state || read_mirror_head(medium) == head) throw;
      if (tries < most_tries) continue;
      throw error{errc::unavailable,
                  fmt::format("another run keeps changing the mirror in {} while it is read",
                              medium.label())};
    }
  }
}

mirror_contents steady_contents(mirror_medium& medium) {
  return with_steady_contents(medium, [](mirror_contents found) { return found; });
}

/// Every change goes to the mirror first. So the own store holds nothing that a run which takes
/// over might not know of, and can always catch up with the mirror.
class mirrored_store final : public checkpoint_store {
public:
  mirrored_store(std::unique_ptr<checkpoint_store> own, std::unique_ptr<mirror_medium> medium)
      : own_{std::move(own)}, medium_{std::move(medium)} {}

  job_record job() override { return own_->job(); }
  std::shared_ptr<const checkpoint> latest() override { return own_->latest(); }
  std::vector<block> spill(std::span<const block> blocks) override { return own_->spill(blocks); }

  void take_over() override { claimed_ = take_claim(); }

  void set_job(const job_record& record) override {
    const bool begins_attempt = record.attempt > own_->job().attempt;
    mirror_contents now = take_claim();
    if (begins_attempt && now.job.attempt >= record.attempt) {
      claimed_ = std::move(now);
      throw error{errc::unavailable,
                  fmt::format("the mirror in {} has taken a change that seemed to have failed",
                              medium_->label())};
    }
    now.job = record;
    newest_attempt_ = record.attempt;
    // The store is ahead of a mirror that is new, or that the job has run without.
    const auto newest = in_step_ ? nullptr : own_->latest();
    commit(now, newest.get());
    own_->set_job(record);
    medium_->sweep(now.entries());
    claimed_ = std::move(now);
  }

  std::size_t save(const checkpoint& next) override {
    mirror_contents now = take_claim();
    now.job = own_->job();
    commit(now, &next);
    const std::size_t written = own_->save(next);
    claimed_ = std::move(now);
    return written;
  }

  /// The mirror goes first, or a crash in between would bring the job back.
  void clear() override {
    claimed_.reset();
    mirror_contents old;
    try {
      old = steady_contents(*medium_);
    } catch (const error& cause) {
      if (cause.code() != errc::damaged_state) throw;
    }
    require_one_job(own_->job(), old.job, *medium_);
    claim_ = medium_->claim();
    medium_->commit(mirror_contents{}.encode_head(), old.entries());
    medium_->sweep({});
    own_->clear();
  }

private:
  /// What the mirror holds, which the own store then has too. The caller gives it back to
  /// `claimed_` once both have its change.
  mirror_contents take_claim() {
    if (claimed_) return std::exchange(claimed_, std::nullopt).value();
    in_step_ = false;
    // Looks first, so as not to fence off a run that has the better right.
    std::ignore = read_own_mirror();
    claim_ = medium_->claim();
    // Only now has the mirror stopped moving.
    mirror_contents found = read_own_mirror();
    held_blocks stored;
    catch_up(*own_, found, *medium_, stored);
    newest_attempt_ = std::max(newest_attempt_.value_or(0), own_->job().attempt);
    return found;
  }

  mirror_contents read_own_mirror() {
    mirror_contents found = steady_contents(*medium_);
    require_one_job(own_->job(), found.job, *medium_);
    if (found.job.attempt <= newest_attempt_.value_or(found.job.attempt)) return found;
    throw error{
        errc::incompatible_state,
        fmt::format("another run of this job has taken over the mirror in {}; this one stops",
                    medium_->label())};
  }

  void commit(mirror_contents& contents, const checkpoint* next) {
    mirror_medium::entry_sizes dropped = contents.entries();
    if (next != nullptr && next->id != contents.latest) put_checkpoint(*next, contents);
    for (const auto& entry : contents.entries()) dropped.erase(entry.first);
    medium_->commit(contents.encode_head(), dropped);
    in_step_ = true;
  }

  void put_checkpoint(const checkpoint& next, mirror_contents& contents) {
    std::map<block_id, const block*> missing;
    for_each_block(next, [&](const block& named) { missing.emplace(named.id, &named); });
    std::erase_if(contents.packs, [&](const auto& entry) {
      std::size_t needed = 0;
      for (const auto& [id, size] : entry.second.blocks) needed += missing.contains(id) ? size : 0;
      return needed * most_waste < entry.second.stored_bytes;
    });
    for (const auto& entry : contents.packs) {
      for (const auto& held : entry.second.blocks) missing.erase(held.first);
    }

    const std::string stem =
        fmt::format("{}-{}-{}.{}", contents.job.attempt, next.id, claim_, ++checkpoints_put_);
    for (std::size_t number = 0; !missing.empty(); ++number) {
      const std::string name = fmt::format("{}-{}.pack", stem, number);
      contents.packs[name] = put_pack(name, missing);
    }
    contents.latest = next.id;
    contents.manifest = encode_checkpoint(next);
    const std::string index = contents.encode_index();
    contents.index_name = stem + ".index";
    contents.index_bytes = index.size();
    medium_->put(contents.index_name, index);
  }

  /// Takes blocks from `missing` until the pack is full.
  mirror_pack put_pack(const std::string& name, std::map<block_id, const block*>& missing) {
    mirror_pack pack;
    std::string bytes;
    while (!missing.empty() && bytes.size() < full_pack_bytes) {
      const block& named = *missing.extract(missing.begin()).mapped();
      const block whole = has_bytes(named) ? named : own_->spill({&named, 1}).front();
      pack.blocks.emplace_back(whole.id, whole.bytes.view.size());
      bytes += whole.bytes.view;
    }
    bytes = lmdb::with_checksum(std::move(bytes));
    pack.stored_bytes = bytes.size();
    medium_->put(name, bytes);
    return pack;
  }

  std::unique_ptr<checkpoint_store> own_;
  std::unique_ptr<mirror_medium> medium_;
  std::optional<mirror_contents> claimed_;

  /// With the claim, this makes the names of entries unique.
  std::uint64_t checkpoints_put_ = 0;
  std::uint64_t claim_ = 0;

  /// Once this run has had the mirror: the last attempt that it has found there, or tried to put.
  std::optional<std::uint32_t> newest_attempt_;

  /// Under this claim, the mirror has been given all that this store has.
  bool in_step_ = false;
};

} // namespace

bool is_behind_mirror(checkpoint_store& store, const checkpoint_mirror& mirror) {
  const auto medium = mirror.open();
  return is_behind(store, steady_contents(*medium), *medium);
}

bool restore_from_mirror(checkpoint_store& store, const checkpoint_mirror& mirror) {
  const auto medium = mirror.open();
  held_blocks stored;
  return with_steady_contents(*medium, [&](mirror_contents found) {
    return catch_up(store, std::move(found), *medium, stored);
  });
}

std::unique_ptr<checkpoint_store> with_mirror(std::unique_ptr<checkpoint_store> store,
                                              const checkpoint_mirror& mirror) {
  return std::make_unique<mirrored_store>(std::move(store), mirror.open());
}

} // namespace weir
