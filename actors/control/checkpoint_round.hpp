#pragma once

#include <weir/actors/messaging/messages.hpp>

#include <set>

namespace weir {

/// Gathers the snapshots of one checkpoint.
class checkpoint_round {
public:
  checkpoint_round(const plan& job, const layout& tasks, barrier cut, bool finished,
                   timestamp taken_at);

  [[nodiscard]] const barrier& cut() const { return cut_; }
  [[nodiscard]] const std::set<task_id>& missing() const { return missing_; }

  /// Returns whether that was the last one.
  bool add(task_id task, snapshot state);

  [[nodiscard]] const std::shared_ptr<checkpoint>& result() const { return result_; }

private:
  const layout* tasks_;
  barrier cut_;
  std::shared_ptr<checkpoint> result_;
  std::set<task_id> missing_;
};

} // namespace weir
