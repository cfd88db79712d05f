#pragma once

// A snapshot is taken only between steps. So a step in which one row has a million results would
// hold up every commit until a slow reader had taken them all. Instead the host puts the rest of
// such a step's results here, as state, and sends them between later steps.

#include <weir/actors/channels/task_place.hpp>
#include <weir/actors/contracts/stream_operator.hpp>

#include <deque>

namespace weir {

/// The part of a snapshot that has them, if there are any.
inline constexpr const char* backlog_part = ".backlog";

bool has_backlog(const stage_state& stored);

class result_backlog {
public:
  result_backlog(const task_place& place, block_manager& blocks);

  /// Takes this instance's share.
  void restore(const stage_state& stored);

  /// Whether a step that has sent so much, and has waited so long for credit, may put off more.
  [[nodiscard]] bool takes(std::size_t sent_bytes, duration waited) const;

  [[nodiscard]] bool empty() const { return batches_.empty(); }
  [[nodiscard]] std::size_t rows() const { return rows_; }

  /// `promised` is the output's frontier, which stays there until these rows have left.
  void push(const batch& results, frontier promised);
  batch pop();

  /// How far the output may advance.
  [[nodiscard]] frontier limit(frontier reached) const {
    return empty() ? reached : batches_.front().promised;
  }

  void save(snapshot& to) const;

private:
  struct stored_batch {
    held_block bytes;
    frontier promised;
  };

  void add(held_block bytes, std::size_t count, frontier promised);

  const task_place& place_;
  block_manager& blocks_;
  bool allowed_;

  std::deque<stored_batch> batches_;
  std::size_t bytes_ = 0;
  std::size_t rows_ = 0;
};

} // namespace weir
