#include <weir/actors/plan/job_setup.hpp>

#include <weir/actors/plan/stage_settings.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

namespace weir {

bool job_setup::workers_use_mirror() const { return mirror && mirror->reaches_workers(); }

connector_context job_setup::context_of(std::size_t stage, const std::string& job_id,
                                        std::uint32_t attempt) const {
  const weir::stage& which = job.stages()[stage];
  const stream_info& rows =
      which.inputs.empty() ? which.outputs.front() : job.stream(which.inputs.front().from);
  return {.name = which.name,
          .columns = rows.columns,
          .job_id = job_id,
          .attempt = attempt,
          .files = files,
          .wake = [] {},
          .warn = warn,
          .fresh = fresh};
}

const stage_state* stored_state_of(const checkpoint* from, const stage& which) {
  if (from == nullptr) return nullptr;
  for (const stage_state& stored : from->stages) {
    if (state_id(stored.name) == state_id(which.name) &&
        (stored.type == "sink") == (which.type == "sink"))
      return &stored;
  }
  return nullptr;
}

} // namespace weir
