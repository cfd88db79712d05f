#pragma once

#include <weir/actors/messaging/dispatcher.hpp>
#include <weir/actors/plan/job_setup.hpp>

namespace weir {

/// One task's place in one attempt.
struct task_place {
  dispatcher* actors = nullptr;
  std::shared_ptr<const job_setup> setup;
  std::shared_ptr<const layout> tasks;
  std::string job_id;
  std::uint32_t attempt = 0;
  std::size_t stage_index = 0;
  std::size_t instance = 0;

  [[nodiscard]] const plan& job() const { return setup->job; }
  [[nodiscard]] const tuning& limits() const { return setup->limits; }
  [[nodiscard]] const stage& own_stage() const { return job().stages()[stage_index]; }
  [[nodiscard]] std::size_t instances() const { return tasks->instances(stage_index); }
  [[nodiscard]] any_task_address self() const { return address_of(stage_index, instance); }

  [[nodiscard]] any_task_address address_of(std::size_t stage, std::size_t which) const {
    return task_address(*tasks, tasks->task(stage, which), attempt);
  }
};

/// What a sender may have in flight on each of its `channels` of one edge.
inline std::size_t credit_of_channel(const tuning& limits, std::size_t channels) {
  return limits.credit_bytes / channels + 1;
}

} // namespace weir
