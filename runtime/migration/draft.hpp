#pragma once

#include <weir/actors/plan/job_setup.hpp>
#include <weir/state/blocks/block_manager.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>

#include <functional>
#include <memory>

namespace weir::migration {

/// A checkpoint on its way to today's format, and the means to rewrite state of any size.
///
/// To rewrite a `keyed_store`, `sorted_store` or `time_queue`, make an old and a new one on
/// `blocks()`, `restore` the old one from the snapshot, call `compact` after that and after each
/// entry that is copied, erase the old part, and `save` the new one.
class draft {
public:
  draft(checkpoint stored, const job_setup& setup, const job_record& job);

  /// What the steps change.
  checkpoint state;

  /// The job that is about to resume. The user may have changed it since the checkpoint.
  [[nodiscard]] const plan& job() const { return job_; }

  /// Null if there is none. A sink and a stream may share a name, so these find no sink.
  [[nodiscard]] stage_state* stored_stage(std::string_view name);
  [[nodiscard]] const stage* planned_stage(std::string_view name) const;

  [[nodiscard]] block_manager& blocks() { return blocks_; }

  /// Does these structures' upkeep and spills what exceeds the memory, which ends views into them.
  template <class... Structures>
  void compact(Structures&... structures) {
    do {
      spill();
    } while ((structures.compact() || ...));
  }

  /// A new block with these bytes, which are moved to disk if they are many.
  block seal(shared_bytes bytes);

  /// Replaces each batch that was on its way to the stage, key hashes included.
  void rewrite_in_flight(stage_state& stage,
                         const std::function<batch(std::size_t input, const batch& rows)>& rewrite);

private:
  void spill();
  void spill_saved();

  const plan& job_;
  std::size_t memory_;
  std::size_t sealed_bytes_ = 0;
  std::size_t spills_ = 0;
  std::unique_ptr<checkpoint_store> scratch_;
  block_manager blocks_;
};

} // namespace weir::migration
