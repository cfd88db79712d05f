#include <weir/state/checkpoints/manifest.hpp>

#include <weir/schemas/manifest.capnp.h>
#include <weir/serialization/wire/message.hpp>

#include <utility>

namespace weir {
namespace {

using wire::string_of;
using wire::text_of;

template <class Items>
unsigned length_of(const Items& items) {
  return static_cast<unsigned>(items.size());
}

std::int64_t step_between(const block& one, const block& next) {
  return static_cast<std::int64_t>(next.id.serial - one.id.serial);
}

std::vector<std::span<const block>> split_into_runs(std::span<const block> blocks) {
  std::vector<std::span<const block>> runs;
  std::size_t start = 0;
  for (std::size_t end = 1; end <= blocks.size(); ++end) {
    if (end < blocks.size() && blocks[end].id.attempt == blocks[start].id.attempt &&
        blocks[end].id.task == blocks[start].id.task &&
        std::in_range<std::int16_t>(step_between(blocks[end - 1], blocks[end]))) {
      continue;
    }
    runs.push_back(blocks.subspan(start, end - start));
    start = end;
  }
  return runs;
}

void write_run(std::span<const block> run, wire::BlockRun::Builder to) {
  to.setAttempt(run.front().id.attempt);
  to.setTask(run.front().id.task);
  to.setFirstSerial(run.front().id.serial);
  auto steps = to.initSteps(length_of(run) - 1);
  for (unsigned index = 0; index < steps.size(); ++index) {
    steps.set(index, static_cast<std::int16_t>(step_between(run[index], run[index + 1])));
  }
}

void write_snapshot(const snapshot& state, wire::Snapshot::Builder to) {
  to.setVersion(format_version);
  auto parts = to.initParts(length_of(state.parts));
  for (unsigned index = 0; index < parts.size(); ++index) {
    const state_part& part = state.parts[index];
    parts[index].setName(text_of(part.name));
    parts[index].setData(wire::data_of(part.data));
    const auto runs = split_into_runs(part.blocks);
    auto stored = parts[index].initBlocks(length_of(runs));
    for (unsigned run = 0; run < stored.size(); ++run) write_run(runs[run], stored[run]);
  }
}

snapshot read_snapshot(wire::Snapshot::Reader from) {
  snapshot state;
  for (const auto stored : from.getParts()) {
    state_part& part = state.parts.emplace_back();
    part.name = string_of(stored.getName());
    part.data = wire::view_of(stored.getData());
    for (const auto run : stored.getBlocks()) {
      block_id id{run.getAttempt(), run.getTask(), run.getFirstSerial()};
      part.blocks.push_back({.id = id});
      for (const std::int64_t step : run.getSteps()) {
        id.serial += static_cast<std::uint64_t>(step);
        part.blocks.push_back({.id = id});
      }
    }
  }
  return state;
}

void write_layout(const schema& layout, wire::RowLayout::Builder to) {
  auto columns = to.initColumns(length_of(layout));
  for (unsigned index = 0; index < columns.size(); ++index) {
    columns[index].setName(text_of(layout[index].name));
    columns[index].setType(static_cast<std::uint8_t>(layout[index].type.id));
    columns[index].setIsArray(layout[index].type.is_array);
    columns[index].setPrecision(layout[index].type.precision);
    columns[index].setScale(layout[index].type.scale);
    columns[index].setRequired(layout[index].required);
    columns[index].setLeast(layout[index].least);
    columns[index].setMost(layout[index].most);
    columns[index].setRepresentation(text_of(layout[index].representation));
  }
}

schema read_layout(wire::RowLayout::Reader from) {
  schema layout;
  for (const auto stored : from.getColumns()) {
    data_type type{static_cast<column_type>(stored.getType())};
    if (type.id > column_type::unknown)
      wire::refuse("a checkpoint", "a column has an unknown type");
    type.is_array = stored.getIsArray();
    type.precision = stored.getPrecision();
    type.scale = stored.getScale();
    layout.push_back({.name = string_of(stored.getName()),
                      .type = type,
                      .required = stored.getRequired(),
                      .least = stored.getLeast(),
                      .most = stored.getMost(),
                      .representation = string_of(stored.getRepresentation())});
  }
  return layout;
}

void write_stage(const stage_state& stage, wire::StageState::Builder to) {
  to.setName(text_of(stage.name));
  to.setType(text_of(stage.type));
  to.setStateful(stage.stateful);
  auto stored_settings = to.initSettings(length_of(stage.settings));
  unsigned next = 0;
  for (const auto& [name, value] : stage.settings) {
    stored_settings[next].setName(text_of(name));
    stored_settings[next++].setValue(text_of(value));
  }
  auto inputs = to.initInputs(length_of(stage.inputs));
  for (unsigned index = 0; index < inputs.size(); ++index) {
    write_layout(stage.inputs[index], inputs[index]);
  }
  auto snapshots = to.initSnapshots(length_of(stage.snapshots));
  for (unsigned index = 0; index < snapshots.size(); ++index) {
    write_snapshot(stage.snapshots[index], snapshots[index]);
  }
}

stage_state read_stage(wire::StageState::Reader from) {
  stage_state stage{.name = string_of(from.getName()),
                    .type = string_of(from.getType()),
                    .stateful = from.getStateful()};
  for (const auto setting : from.getSettings()) {
    stage.settings.emplace(string_of(setting.getName()), string_of(setting.getValue()));
  }
  for (const auto input : from.getInputs()) stage.inputs.push_back(read_layout(input));
  for (const auto each : from.getSnapshots()) stage.snapshots.push_back(read_snapshot(each));
  return stage;
}

} // namespace

std::string encode_job_record(const job_record& job) {
  capnp::MallocMessageBuilder message;
  auto root = message.initRoot<wire::JobRecord>();
  root.setVersion(format_version);
  root.setId(text_of(job.id));
  root.setAttempt(job.attempt);
  root.setPublished(job.published);
  return wire::flatten(message);
}

job_record decode_job_record(std::string_view message) {
  return wire::read_unaligned<wire::JobRecord>("the job's record", message, [](auto root) {
    return job_record{string_of(root.getId()), root.getAttempt(), root.getPublished()};
  });
}

std::string encode_snapshot(const snapshot& state) {
  capnp::MallocMessageBuilder message;
  write_snapshot(state, message.initRoot<wire::Snapshot>());
  return wire::flatten(message);
}

snapshot decode_snapshot(std::string_view message) {
  return wire::read_unaligned<wire::Snapshot>("a snapshot", message, read_snapshot);
}

std::string encode_checkpoint(const checkpoint& state) {
  capnp::MallocMessageBuilder message;
  auto root = message.initRoot<wire::Checkpoint>();
  root.setVersion(state.format);
  root.setId(state.id);
  root.setTakenAt(to_nanos(state.taken_at));
  root.setFinished(state.finished);
  auto stages = root.initStages(length_of(state.stages));
  for (unsigned index = 0; index < stages.size(); ++index) {
    write_stage(state.stages[index], stages[index]);
  }
  return wire::flatten(message);
}

checkpoint decode_checkpoint(std::string_view message) {
  return wire::read_unaligned<wire::Checkpoint>("a checkpoint", message, [](auto root) {
    checkpoint state{.id = root.getId(),
                     .taken_at = from_nanos(root.getTakenAt()),
                     .finished = root.getFinished(),
                     .format = root.getVersion()};
    for (const auto stage : root.getStages()) state.stages.push_back(read_stage(stage));
    return state;
  });
}

std::string to_string(const block_id& id) {
  return std::to_string(id.attempt) + '.' + std::to_string(id.task) + '.' +
         std::to_string(id.serial);
}

} // namespace weir
