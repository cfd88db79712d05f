#include <weir/state/stores/mirror/mirrored_store.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/stores/mirror/mirror_contents.hpp>
#include <weir/state/stores/mirror/packs.hpp>
#include <weir/state/stores/mirror/partial_checkpoint.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

void require_one_job(const job_record& own, const job_record& mirrored,
                     const mirror_medium& medium) {
  if (own.id.empty() || mirrored.id.empty() || own.id == mirrored.id) return;
  throw error{errc::incompatible_state,
              fmt::format("the mirror in {} belongs to another job than the state folder does; "
                          "give each job a mirror of its own, or remove the state folder if the "
                          "job has since been started with --fresh elsewhere",
                          medium.label())};
}

/// Blocks in the store that is being filled. Holding them keeps them there.
using held_blocks = std::map<block_id, block>;

/// Goes pack by pack, so that a state larger than memory can be restored, and reads only the packs
/// with blocks that are `lacking`, so that following a mirror costs only what is new.
void fetch_blocks(mirror_medium& medium, const pack_index& from, const std::set<block_id>& lacking,
                  checkpoint_store& to, held_blocks& stored) {
  read_packs(medium, from.packs_with(lacking), lacking, [&](const std::vector<block>& blocks) {
    for (const block& twin : to.spill(blocks)) stored.emplace(twin.id, twin);
  });
  for (const block_id& id : lacking) {
    if (!stored.contains(id)) throw damaged_mirror(medium, "block " + to_string(id), "is missing");
  }
}

void copy_checkpoint(mirror_medium& medium, const mirror_contents& from, mirror_part wanted,
                     checkpoint_store& to, held_blocks& stored) {
  checkpoint restored = decode_checkpoint(from.manifest);
  std::set<block_id> lacking;
  for_each_block(restored, [&](const block& named) {
    if (!stored.contains(named.id)) lacking.insert(named.id);
  });
  if (wanted == mirror_part::all || restored.format != format_version)
    fetch_blocks(medium, *from.packs, lacking, to, stored);
  for_each_block(restored, [&](block& named) {
    if (const auto here = stored.find(named.id); here != stored.end()) named = here->second;
  });
  std::set<block_id> held;
  save_partial(to, restored, held, *from.packs, medium.label());
}

bool is_behind(const job_record& own, const checkpoint* latest, const mirror_contents& found,
               const mirror_medium& medium) {
  require_one_job(own, found.job, medium);
  if (found.job.attempt > own.attempt) return true;
  if (latest == nullptr) return found.latest > 0;
  if (found.latest != latest->id) return found.latest > latest->id;
  if (found.job.published > own.published) return true;
  // A migration or a backfill replaces a checkpoint under its own number.
  return encode_checkpoint(*latest) != encode_checkpoint(decode_checkpoint(found.manifest));
}

bool catch_up(checkpoint_store& store, mirror_contents found, mirror_part wanted,
              mirror_medium& medium, held_blocks& stored) {
  // A restore that was cut short does not say whose blocks it has left.
  if (found.latest != 0 && store.job().id.empty() && store.latest()) store.clear();
  const partial_checkpoint own = read_partial(store);
  if (!is_behind(store.job(), own.state.get(), found, medium)) {
    if (own.absent.empty()) return false;
    if (found.latest != own.state->id) {
      throw own.lacks_blocks(fmt::format(
          "the job's mirror in {} does not have it. Name the mirror that does, or a copy of it",
          medium.label()));
    }
    if (wanted == mirror_part::manifest) return false;
  }
  if (own.state) {
    for_each_block(*own.state, [&](const block& named) {
      if (has_bytes(named)) stored.emplace(named.id, named);
    });
  }
  found.job.attempt = std::max(found.job.attempt, store.job().attempt);
  found.latest == 0 ? store.clear() : copy_checkpoint(medium, found, wanted, store, stored);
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
  mirrored_store(std::unique_ptr<checkpoint_store> own, const checkpoint_mirror& mirror,
                 mirror_part wanted)
      : own_{std::move(own)}, medium_{mirror.open()}, wanted_{wanted},
        reaches_workers_{mirror.reaches_workers()} {}

  job_record job() override { return own_->job(); }
  std::shared_ptr<const checkpoint> latest() override { return read_partial(*own_).state; }

  std::shared_ptr<const pack_index> packs() override {
    return claimed_ ? claimed_->packs : nullptr;
  }

  void adopt(std::span<const std::shared_ptr<const block_pack>> written) override {
    adopted_.insert(adopted_.end(), written.begin(), written.end());
  }

  std::vector<block> spill(std::span<const block> blocks) override {
    std::set<block_id> lacking;
    for (const block& each : blocks) {
      if (!has_bytes(each) && !held().contains(each.id)) lacking.insert(each.id);
    }
    held_blocks fetched;
    if (!lacking.empty()) fetch(lacking, fetched);
    return own_->spill(blocks);
  }

  void take_over() override { claimed_ = take_claim(); }

  void set_job(const job_record& record) override {
    const bool begins_attempt = record.attempt > own_->job().attempt;
    // The sweep takes them.
    adopted_.clear();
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
    const auto newest = in_step_ ? nullptr : latest();
    commit(now, newest && newest->id != now.latest ? newest.get() : nullptr);
    own_->set_job(record);
    medium_->sweep(now.entries());
    claimed_ = std::move(now);
  }

  std::size_t save(const checkpoint& next) override {
    mirror_contents now = take_claim();
    now.job = own_->job();
    std::size_t written = 0;
    for (const auto& each : adopted_) written += each->stored_bytes;
    commit(now, &next);
    written += save_partial(*own_, next, held(), *now.packs, medium_->label());
    claimed_ = std::move(now);
    return written;
  }

  /// The mirror goes first, or a crash in between would bring the job back.
  void clear() override {
    claimed_.reset();
    held_.reset();
    mirror_contents old;
    try {
      old = steady_contents(*medium_);
    } catch (const error& cause) {
      if (cause.code() != errc::damaged_state) throw;
    }
    require_one_job(own_->job(), old.job, *medium_);
    claim_ = medium_->claim();
    const mirror_contents empty{.discarded = old.job.id.empty() ? old.discarded : old.job.id};
    medium_->commit(empty.encode_head(), old.entries());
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
    held_.reset();
    catch_up(*own_, found, wanted_, *medium_, stored);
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

  std::set<block_id>& held() {
    if (held_) return *held_;
    std::set<block_id> ids;
    if (const auto stored = latest()) {
      for_each_block(*stored, [&](const block& named) {
        if (has_bytes(named)) ids.insert(named.id);
      });
    }
    return held_.emplace(std::move(ids));
  }

  void fetch(const std::set<block_id>& lacking, held_blocks& fetched) {
    claimed_ = take_claim();
    try {
      fetch_blocks(*medium_, *claimed_->packs, lacking, *own_, fetched);
    } catch (const error& cause) {
      // It is no damage if a successor has freed them.
      if (cause.code() == errc::damaged_state) std::ignore = read_own_mirror();
      throw;
    }
  }

  void commit(mirror_contents& contents, const checkpoint* next) {
    mirror_medium::entry_sizes dropped = contents.entries();
    for (const auto& each : adopted_) dropped[each->name] = each->stored_bytes;
    if (next != nullptr) put_checkpoint(*next, contents);
    for (const auto& entry : contents.entries()) dropped.erase(entry.first);
    medium_->commit(contents.encode_head(), dropped);
    in_step_ = true;
  }

  /// The blocks that this process may write again. Workers look after their own, and a sink's must
  /// stay where its committer has been told to find them.
  [[nodiscard]] std::set<block_id> movable_blocks(const checkpoint& next) const {
    std::set<block_id> ids;
    for (const stage_state& stage : next.stages) {
      if (reaches_workers_ && stage.type == "sink") continue;
      for (const snapshot& instance : stage.snapshots) {
        for (const state_part& part : instance.parts) {
          for (const block& named : part.blocks) {
            if (!reaches_workers_ || has_bytes(named)) ids.insert(named.id);
          }
        }
      }
    }
    return ids;
  }

  void put_checkpoint(const checkpoint& next, mirror_contents& contents) {
    pack_list packs = contents.packs->packs();
    for (auto& each : std::exchange(adopted_, {})) packs.push_back(std::move(each));
    const pack_index before{packs};
    std::set<block_id> ids;
    std::map<block_id, const block*> at_hand;
    for_each_block(next, [&](const block& named) {
      ids.insert(named.id);
      if (has_bytes(named)) at_hand.emplace(named.id, &named);
    });

    std::vector<block> outgoing;
    std::size_t fresh_bytes = 0;
    const auto add = [&](const block_id& id) {
      const auto found = at_hand.find(id);
      WEIR_ASSERT(found != at_hand.end() || held().contains(id));
      const block named{.id = id};
      outgoing.push_back(found != at_hand.end() ? *found->second : own_->spill({&named, 1})[0]);
      return outgoing.back().bytes.view.size();
    };
    for (const block_id& id : ids) {
      if (before.find(id) == nullptr) fresh_bytes += add(id);
    }
    for (const block_id& id : blocks_to_repack(before, movable_blocks(next), fresh_bytes)) add(id);

    const std::string stem =
        fmt::format("{}-{}-{}.{}", contents.job.attempt, next.id, claim_, ++checkpoints_put_);
    put_packs(*medium_, stem, outgoing, packs);
    contents.packs = std::make_shared<pack_index>(pack_index{std::move(packs)}.packs_with(ids));
    contents.latest = next.id;
    contents.manifest = encode_checkpoint(next);
    const std::string index = contents.encode_index();
    contents.index_name = stem + ".index";
    contents.index_bytes = index.size();
    medium_->put(contents.index_name, index);
  }

  std::unique_ptr<checkpoint_store> own_;
  std::unique_ptr<mirror_medium> medium_;
  mirror_part wanted_;
  bool reaches_workers_;
  std::optional<mirror_contents> claimed_;

  /// What workers have put since the last checkpoint.
  pack_list adopted_;

  /// Those blocks of the latest checkpoint that the own store has. Read when first needed.
  std::optional<std::set<block_id>> held_;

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
  return is_behind(store.job(), read_partial(store).state.get(), steady_contents(*medium), *medium);
}

bool restore_from_mirror(checkpoint_store& store, const checkpoint_mirror& mirror,
                         mirror_part wanted) {
  const auto medium = mirror.open();
  held_blocks stored;
  return with_steady_contents(*medium, [&](mirror_contents found) {
    return catch_up(store, std::move(found), wanted, *medium, stored);
  });
}

void follow_mirror(checkpoint_store& store, const checkpoint_mirror& mirror, mirror_part wanted) {
  const auto medium = mirror.open();
  held_blocks stored;
  with_steady_contents(*medium, [&](mirror_contents found) {
    if (!found.discarded.empty() && found.discarded == store.job().id) {
      stored.clear();
      store.clear();
    }
    return catch_up(store, std::move(found), wanted, *medium, stored);
  });
}

std::unique_ptr<checkpoint_store> with_mirror(std::unique_ptr<checkpoint_store> store,
                                              const checkpoint_mirror& mirror, mirror_part wanted) {
  return std::make_unique<mirrored_store>(std::move(store), mirror, wanted);
}

} // namespace weir
