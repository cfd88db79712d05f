#pragma once

#include <weir/actors/plan/plan.hpp>

namespace weir::diagnostics {

/// One row of a job's input.
struct input_id {
  std::size_t source = 0;
  std::string partition;
  row_rank rank = 0;
  std::string cells;

  auto operator<=>(const input_id&) const = default;
};

/// Has the sources of `job` drop each row for which `keep` says no. They are still read, and still
/// give and take their own positions.
void filter_input(plan& job, const std::function<bool(const input_id&)>& keep);

} // namespace weir::diagnostics
