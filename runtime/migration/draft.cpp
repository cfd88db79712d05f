#include <weir/runtime/migration/draft.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/serialization/wire/columns.hpp>
#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/stores/lmdb/scratch_store.hpp>

#include <algorithm>

namespace weir::migration {
namespace {

/// No task has this number, so no stored block has the id of a new one.
constexpr std::uint32_t migrating_task = UINT32_MAX;

template <class Stages>
auto* stream_stage_named(Stages& stages, std::string_view name) {
  const auto found = std::find_if(stages.begin(), stages.end(), [&](const auto& each) {
    return each.name == name && each.type != "sink";
  });
  return found == stages.end() ? nullptr : &*found;
}

} // namespace

draft::draft(checkpoint stored, const job_setup& setup, const job_record& job)
    : state{std::move(stored)}, job_{setup.job}, memory_{setup.memory},
      scratch_{make_scratch_store()}, blocks_{{job.attempt, migrating_task, 0}, setup.memory} {}

stage_state* draft::stored_stage(std::string_view name) {
  return stream_stage_named(state.stages, name);
}

const stage* draft::planned_stage(std::string_view name) const {
  return stream_stage_named(job_.stages(), name);
}

void draft::spill() {
  const std::vector<block> excess = blocks_.begin_spill();
  if (!excess.empty()) blocks_.finish_spill(scratch_->spill(excess));
  constexpr std::size_t calls_between_looks = 4096;
  if (++spills_ % calls_between_looks == 0) spill_saved();
}

/// What a structure has saved outlives it, and is then no longer within the manager's budget.
void draft::spill_saved() {
  std::vector<block*> places;
  std::vector<block> on_heap;
  std::size_t bytes = 0;
  for_each_block(state, [&](block& each) {
    if (each.id.task != migrating_task || each.mapped) return;
    places.push_back(&each);
    on_heap.push_back(each);
    bytes += each.bytes.view.size();
  });
  if (bytes <= memory_) return;
  const std::vector<block> twins = scratch_->spill(on_heap);
  for (std::size_t index = 0; index < twins.size(); ++index) *places[index] = twins[index];
}

block draft::seal(shared_bytes bytes) {
  sealed_bytes_ += bytes.view.size();
  block sealed = *blocks_.seal(std::move(bytes));
  return sealed_bytes_ <= memory_ ? sealed : scratch_->spill({&sealed, 1}).front();
}

void draft::rewrite_in_flight(
    stage_state& stage, const std::function<batch(std::size_t input, const batch& rows)>& rewrite) {
  for (snapshot& instance : stage.snapshots) {
    for (state_part& part : instance.parts) {
      if (part.name != in_flight_part) continue;
      flight_record rewritten;
      cell_reader inputs{part.data};
      inputs.skip(1);
      for (const block& each : part.blocks) {
        const auto input = static_cast<std::uint32_t>(inputs.next().integer());
        const batch rows = rewrite(input, decode_batch(each.bytes));
        if (rows.records.empty()) continue;
        rewritten.add(input, seal(encode_batch(rows.records)), rows.records.size());
      }
      part = std::move(rewritten).finish();
    }
  }
}

} // namespace weir::migration
