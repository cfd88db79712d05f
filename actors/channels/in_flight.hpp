#pragma once

// Unaligned checkpoints, after Chandy and Lamport. A task takes its snapshot when the first barrier
// arrives, ahead of the rows that are queued. Those rows, and all that its other channels bring
// before their own barriers, are recorded in the snapshot, and replayed first after a restore.
//
// The instances of a stage then stand at different watermarks, and a changelog's order rests on
// which instance has which rows, so such snapshots cannot be split or merged. To rescale, a job
// first drains: it resumes as it was and takes a checkpoint for which the affected stages align.

#include <weir/actors/channels/task_place.hpp>

namespace weir {

/// Every unaligned snapshot has this part: a block for each batch, and a row of the number of rows
/// and then the input of each block.
inline constexpr const char* in_flight_part = ".in_flight";

/// Builds that part.
class flight_record {
public:
  void add(std::uint32_t input, block rows, std::size_t count);
  [[nodiscard]] state_part finish() &&;

private:
  std::vector<block> blocks_;
  std::vector<std::uint32_t> inputs_;
  std::uint64_t rows_ = 0;
};

struct replayed_batch {
  std::uint32_t input = 0;

  /// Set if they had to be upgraded.
  batch_ptr rows;

  /// Otherwise the block that holds them. A backfill leaves more than could be decoded at once.
  std::optional<block> stored;
};

/// What a task must process before anything new, in order. `restored` may be null.
std::vector<replayed_batch> batches_to_replay(const task_place& place, const checkpoint* restored);

std::uint64_t rows_in_flight(const stage_state& stored);

/// Marks the stages of `tasks` that barriers overtake. If the job must drain first, it gives
/// `tasks` the parallelism of `restored`, which may be null, and returns true.
bool choose_barriers(const plan& job, const checkpoint* restored, bool unaligned, layout& tasks);

} // namespace weir
