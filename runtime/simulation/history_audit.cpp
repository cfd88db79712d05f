#include <weir/runtime/simulation/history_audit.hpp>

#include <fmt/core.h>

namespace weir::simulation {

std::optional<std::string> history_audit::note(const process& from, const message& mail) {
  if (const auto* begun = std::get_if<attempt_begun>(&mail))
    coordinators_[&from].durable = begun->restored ? begun->restored->id : 0;
  if (const auto* order = std::get_if<save_checkpoint>(&mail))
    coordinators_[&from].saving = order->complete->id;
  const auto* saved = std::get_if<checkpoint_saved>(&mail);
  if (saved == nullptr) return std::nullopt;
  coordinator& own = coordinators_[&from];
  const checkpoint_id before = std::exchange(own.durable, own.saving);
  const auto [first, is_new] = saving_attempts_.emplace(before, saved->attempt);
  if (is_new) return std::nullopt;
  return fmt::format("the job's history has forked: attempts {} and {} have each saved a successor "
                     "of checkpoint {}",
                     first->second, saved->attempt, before);
}

} // namespace weir::simulation
