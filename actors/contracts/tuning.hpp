#pragma once

#include <chrono>
#include <cstddef>

namespace weir {

/// Sizes that change speed and memory but never results. The simulator shrinks them, so that small
/// inputs reach the deep paths.
struct tuning {
  /// A batch leaves at either size, or when its sender runs out of input.
  std::size_t batch_rows = 4096;
  std::size_t batch_bytes = std::size_t{256} << 10;

  /// What a sender may have in flight on one edge, shared among the edge's channels.
  std::size_t credit_bytes = std::size_t{4} << 20;

  /// A block is sealed at either size. The rows must be a power of two, at most 65,536.
  std::size_t block_rows = 4096;
  std::size_t block_bytes = std::size_t{1} << 20;

  /// The rows that a source instance may read past the aligner's limit. They hide the aligner's
  /// round trip, and let sparse data skip ahead.
  std::size_t lead_rows = 16384;

  /// Rows that a sink instance keeps for the checkpoint before it asks for one early.
  std::size_t pending_sink_bytes = std::size_t{32} << 20;

  /// What may wait for one sink's commits before checkpoints wait for them too.
  std::size_t sink_backlog_bytes = std::size_t{1} << 30;

  /// The largest packet between nodes, and the most that one request for blocks is answered with.
  std::size_t packet_bytes = std::size_t{1} << 20;
  std::size_t transfer_bytes = std::size_t{4} << 20;

  /// How long a link may be silent, how long a job waits for another worker in a lost one's place,
  /// and how long a worker tries to join.
  std::chrono::milliseconds silence_limit{5'000};
  std::chrono::milliseconds replacement_wait{5'000};
  std::chrono::milliseconds join_patience{60'000};
};

} // namespace weir
