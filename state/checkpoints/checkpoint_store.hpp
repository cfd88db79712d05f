#pragma once

#include <weir/state/checkpoints/checkpoint.hpp>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weir {

struct block_pack;
class pack_index;

/// What a store knows of its job apart from the checkpoint.
struct job_record {
  /// A UUID that marks the job's output. Empty in a store that no job has used.
  std::string id;

  /// Stored before the attempt starts, so that no two attempts ever share a number.
  std::uint32_t attempt = 0;

  /// The sinks have published this checkpoint, so that recovery need not repeat its commit.
  checkpoint_id published = 0;
};

/// The durable home of a job: its record, its latest checkpoint, and blocks. Every call may block,
/// is atomic, and is durable once it returns. After an `error`, what was stored before still is.
/// One thread at a time may call; the blocks that it hands out may be used and dropped anywhere.
class checkpoint_store {
public:
  virtual ~checkpoint_store() = default;

  /// Where other runs can reach the store, shuts them out. `latest` may then be a later one.
  virtual void take_over() {}

  virtual job_record job() = 0;
  virtual void set_job(const job_record& record) = 0;

  /// The latest checkpoint with its blocks verified, or null. Blocks that only a mirror has come
  /// without their bytes, which `spill` fetches.
  virtual std::shared_ptr<const checkpoint> latest() = 0;

  /// Makes `next` the latest checkpoint, and returns the bytes written. Writes only the blocks that
  /// it lacks, and frees those that `next` does not name and that nobody holds mapped.
  virtual std::size_t save(const checkpoint& next) = 0;

  /// Stores the blocks that it lacks, and returns a twin for each that reads from the store.
  virtual std::vector<block> spill(std::span<const block> blocks) = 0;

  /// Forgets the job and all its state.
  virtual void clear() = 0;

  /// Where in the mirror the latest checkpoint's blocks are, once this run has changed the store.
  /// Null without a mirror.
  virtual std::shared_ptr<const pack_index> packs() { return nullptr; }

  /// Of a store with a mirror: another process of this attempt has put these there. The next
  /// `save` keeps those that its checkpoint needs, and frees the others.
  virtual void adopt(std::span<const std::shared_ptr<const block_pack>> /*written*/) {}
};

} // namespace weir
