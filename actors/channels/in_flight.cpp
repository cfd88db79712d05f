#include <weir/actors/channels/in_flight.hpp>

#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/serialization/wire/columns.hpp>

#include <algorithm>

namespace weir {
namespace {

batch upgrade_rows(const batch& rows, projection& upgrade) {
  batch_builder upgraded;
  for (const record& each : rows.records) {
    upgrade.apply(each.row(), upgraded.row());
    upgraded.finish_row(each.time, each.rank, each.count);
  }
  batch result = upgraded.take();
  for (std::size_t index = 0; index < rows.records.size(); ++index)
    result.records[index].hash = rows.records[index].hash;
  return result;
}

bool was_overtaken(const stage_state& stored) {
  return std::any_of(stored.snapshots.begin(), stored.snapshots.end(),
                     [](const snapshot& each) { return each.find(in_flight_part) != nullptr; });
}

bool takes_changelog(const plan& job, const stage& which) {
  return std::any_of(which.inputs.begin(), which.inputs.end(),
                     [&](const edge& input) { return job.stream(input.from).changelog; });
}

/// A view is a true answer, and a transaction whole, only at a barrier that all have aligned.
bool needs_aligned_barriers(const stage& which) {
  const auto* source = std::get_if<source_spec>(&which.spec);
  if (source != nullptr && as_transactional(*source->connector) != nullptr) return true;
  return which.takes_feedback || std::ranges::any_of(which.outputs, [](const stream_info& each) {
           return each.changes() == change_mode::retracts;
         });
}

} // namespace

void flight_record::add(std::uint32_t input, block rows, std::size_t count) {
  blocks_.push_back(std::move(rows));
  inputs_.push_back(input);
  rows_ += count;
}

state_part flight_record::finish() && {
  byte_buffer cells;
  row_writer{cells}.integer(static_cast<std::int64_t>(rows_));
  for (const std::uint32_t input : inputs_) row_writer{cells}.integer(input);
  return {.name = in_flight_part, .data = std::string{cells.view()}, .blocks = std::move(blocks_)};
}

std::vector<replayed_batch> batches_to_replay(const task_place& place, const checkpoint* restored) {
  std::vector<replayed_batch> batches;
  const stage_state* stored = stored_state_of(restored, place.own_stage());
  if (stored == nullptr) return batches;
  // Only a sink that has since been limited to fewer instances inherits more than one snapshot.
  for (std::size_t earlier = place.instance; earlier < stored->snapshots.size();
       earlier += place.instances()) {
    const state_part* part = stored->snapshots[earlier].find(in_flight_part);
    if (part == nullptr) continue;
    cell_reader inputs{part->data};
    inputs.skip(1);
    for (const block& each : part->blocks) {
      replayed_batch next{.input = static_cast<std::uint32_t>(inputs.next().integer())};
      const schema& columns =
          place.job().stream(place.own_stage().inputs.at(next.input).from).columns;
      if (auto upgrade = upgrade_between(stored->inputs.at(next.input), columns)) {
        next.rows = std::make_shared<const batch>(upgrade_rows(decode_batch(each.bytes), *upgrade));
      } else {
        next.stored = each;
      }
      batches.push_back(std::move(next));
    }
  }
  return batches;
}

std::uint64_t rows_in_flight(const stage_state& stored) {
  std::uint64_t rows = 0;
  for (const snapshot& each : stored.snapshots) {
    if (const state_part* part = each.find(in_flight_part))
      rows += static_cast<std::uint64_t>(row_view{part->data}[0].integer());
  }
  return rows;
}

bool choose_barriers(const plan& job, const checkpoint* restored, bool unaligned, layout& tasks) {
  const std::vector<stage>& stages = job.stages();
  unaligned = unaligned && std::ranges::none_of(stages, needs_aligned_barriers);
  std::vector<std::size_t> before;
  bool rescales = false;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    const stage_state* stored = stored_state_of(restored, stages[index]);
    before.push_back(stored == nullptr ? tasks.instances(index)
                                       : limit_instances(stages[index], stored->snapshots.size()));
    rescales = rescales || before[index] != tasks.instances(index);
  }

  std::vector<char> affected;
  bool must_align = false;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    const stage_state* stored = stored_state_of(restored, stages[index]);
    const bool reroutes = rescales && before[index] > 1 && takes_changelog(job, stages[index]);
    affected.push_back(before[index] != tasks.instances(index) || reroutes ? 1 : 0);
    must_align =
        must_align || (affected[index] != 0 && stored != nullptr && was_overtaken(*stored));
  }

  if (must_align) tasks = layout{before};
  for (std::size_t index = 0; index < stages.size(); ++index) {
    if (unaligned && !stages[index].inputs.empty() && (!must_align || affected[index] == 0))
      tasks.set_unaligned(index);
  }
  return must_align;
}

} // namespace weir
