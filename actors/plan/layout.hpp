#pragma once

#include <weir/actors/plan/plan.hpp>

#include <cstdint>
#include <vector>

namespace weir {

/// A process that runs tasks. The coordinator's is 0.
using node_id = std::uint32_t;

/// Numbers the instances of all stages, in plan order, within one attempt.
using task_id = std::uint32_t;

/// How many instances each stage has in one attempt, and where they run.
class layout {
public:
  layout() = default;

  /// Puts every task on node 0.
  layout(const plan& job, std::size_t parallelism);

  /// The same with so many instances of each stage.
  explicit layout(const std::vector<std::size_t>& instances);

  [[nodiscard]] std::size_t stages() const { return unaligned_.size(); }

  [[nodiscard]] std::size_t instances(std::size_t stage) const {
    return first_[stage + 1] - first_[stage];
  }
  [[nodiscard]] task_id tasks() const { return static_cast<task_id>(nodes_.size()); }

  [[nodiscard]] task_id task(std::size_t stage, std::size_t instance) const {
    return first_[stage] + static_cast<task_id>(instance);
  }

  [[nodiscard]] std::size_t stage_of(task_id task) const;
  [[nodiscard]] std::size_t instance_of(task_id task) const {
    return task - first_[stage_of(task)];
  }

  [[nodiscard]] node_id node_of(task_id task) const { return nodes_.at(task); }
  void place(task_id task, node_id node) { nodes_.at(task) = node; }

  /// The nodes other than 0 that have tasks, ascending.
  [[nodiscard]] std::vector<node_id> workers() const;

  /// Whether barriers overtake the rows that wait for a stage.
  [[nodiscard]] bool unaligned(std::size_t stage) const { return unaligned_.at(stage); }
  void set_unaligned(std::size_t stage) { unaligned_.at(stage) = true; }

private:
  std::vector<task_id> first_{0};
  std::vector<node_id> nodes_;
  std::vector<bool> unaligned_;
};

/// A job's parallelism is at most this for each core. More instances cannot run at once, and an
/// exchange has a channel for each pair of them, so they would only add work.
inline constexpr std::size_t instances_per_core = 16;

/// `wanted`, or fewer if a source or sink cannot use that many instances.
std::size_t limit_instances(const stage& which, std::size_t wanted);

/// The channels of one edge.
struct wiring {
  /// Never `spread`.
  routing route = routing::forward;
  std::size_t senders = 0;
  std::size_t receivers = 0;

  /// A receiver that gets no rows from a sender may still need its watermarks and barriers.
  [[nodiscard]] bool connects(std::size_t sender, std::size_t receiver) const {
    if (route != routing::forward) return true;
    return senders >= receivers ? sender % receivers == receiver : receiver % senders == sender;
  }
};

wiring wiring_of(const plan& job, const layout& tasks, std::size_t stage, std::size_t input);

/// Whether the stage is an operator with state. Each such stage has a watermark aligner.
bool is_stateful_operator(const stage& which);

/// The stages that are stateful operators and that rows of `source` reach, ascending.
std::vector<std::size_t> stateful_stages_behind(const plan& job, std::size_t source);

} // namespace weir
