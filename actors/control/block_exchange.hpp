#pragma once

#include <weir/actors/control/block_transfer.hpp>

namespace weir {

/// The part of the coordinator's store actor that deals with workers that have no mirror. It hands
/// out the restored checkpoint's blocks, and passes a worker's snapshot on once it has every block
/// that is new.
class block_exchange {
public:
  block_exchange(dispatcher& actors, checkpoint_store& store, const tuning& limits);

  /// `latest` may be null.
  void begin_attempt(std::uint32_t attempt, const checkpoint* latest);
  void note_saved(const checkpoint& saved);

  void on(snapshot_taken offer);
  void on(block_sent arrived);
  void on(const blocks_wanted& request);

private:
  struct supplier {
    block_fetch fetch;

    /// The fetch is for the first.
    std::deque<snapshot_taken> offers;
  };

  void pass_on_complete(supplier& from);

  dispatcher& actors_;
  std::size_t answer_bytes_;
  std::uint32_t attempt_ = 0;
  block_pool pool_;
  std::map<node_id, supplier> suppliers_;
};

/// `whole`, which may be null, without the blocks that the tasks on `node` do not need.
std::shared_ptr<const checkpoint> share_of(const checkpoint* whole, const plan& job,
                                           const layout& tasks, node_id node);

} // namespace weir
