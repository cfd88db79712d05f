#pragma once

// For steps that give state to a stage that had none.

#include <weir/runtime/migration/draft.hpp>

namespace weir::migration {

/// Says that no watermark has reached the instance yet.
inline void start_watermarks(snapshot& instance, std::size_t inputs) {
  byte_buffer times;
  for (std::size_t input = 0; input < inputs; ++input) row_writer{times}.time(start_of_time);
  instance.parts.push_back({.name = ".watermarks", .data = std::string{times.view()}});
}

/// The stage as a checkpoint would hold it if it had run on nothing, in so many instances.
inline stage_state empty_state(const plan& job, const stage& planned, std::size_t instances) {
  const auto* spec = std::get_if<operator_spec>(&planned.spec);
  stage_state state{.name = planned.name,
                    .type = planned.type,
                    .stateful = spec != nullptr && spec->stateful,
                    .settings = planned.settings};
  for (const edge& input : planned.inputs) state.inputs.push_back(job.stream(input.from).columns);
  state.snapshots.resize(planned.parallelism.value_or(instances));
  for (snapshot& instance : state.snapshots) start_watermarks(instance, planned.inputs.size());
  return state;
}

} // namespace weir::migration
