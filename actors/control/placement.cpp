#include <weir/actors/control/placement.hpp>

#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/actors/control/block_transfer.hpp>
#include <weir/actors/tasks/sink_state.hpp>

#include <algorithm>

namespace weir {
namespace {

const void* log_of(const stage& which) {
  const auto* source = std::get_if<source_spec>(&which.spec);
  const auto* table = source == nullptr ? nullptr : as_transactional(*source->connector);
  return table == nullptr ? nullptr : table->shared_log();
}

} // namespace

bool is_bound_to_coordinator(const job_setup& setup, const stage& which) {
  if (log_of(which) != nullptr && !setup.workers_use_mirror()) return true;
  if (const auto* source = std::get_if<source_spec>(&which.spec)) return source->connector->local();
  if (const auto* sink = std::get_if<sink_spec>(&which.spec)) return sink->connector->local();
  return false;
}

std::vector<std::size_t> stages_placed_with(const plan& job, std::size_t stage) {
  const void* log = log_of(job.stages()[stage]);
  if (log == nullptr) return {stage};
  std::vector<std::size_t> together;
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    if (log_of(job.stages()[index]) == log) together.push_back(index);
  }
  return together;
}

bool commits_beside_tasks(const stage& which) {
  const auto* sink = std::get_if<sink_spec>(&which.spec);
  return sink != nullptr && sink->connector->fences() && !sink->connector->local() &&
         !sink->connector->has_writers();
}

node_id committer_node(const plan& job, const layout& tasks, std::size_t stage) {
  const auto earlier = static_cast<std::size_t>(
      std::ranges::count_if(std::span{job.stages()}.first(stage), commits_beside_tasks));
  return tasks.node_of(tasks.task(stage, earlier % tasks.instances(stage)));
}

std::set<block_id> blocks_for_coordinator(const job_setup& setup,
                                          const std::vector<std::string>& labels,
                                          const checkpoint& restored) {
  std::set<block_id> ids;
  const auto add = [&](const std::vector<block>& blocks) {
    for (const block& each : blocks) ids.insert(each.id);
  };
  for (const stage& each : setup.job.stages()) {
    const stage_state* stored = stored_state_of(&restored, each);
    if (stored == nullptr) continue;
    if (is_bound_to_coordinator(setup, each) || std::ranges::count(labels, each.label) > 0) {
      for (const snapshot& instance : stored->snapshots) ids.merge(block_ids_of(instance));
    } else if (std::holds_alternative<sink_spec>(each.spec)) {
      const sink_state state = sink_state::read(*stored, restored.id);
      add(state.rejected.blocks);
      if (commits_beside_tasks(each)) continue;
      for (const pending_transaction& transaction : state.pending) {
        for (const output_piece& piece : transaction.pieces) add(piece.blocks);
      }
    }
  }
  return ids;
}

void spread_stage(layout& tasks, std::size_t stage, std::span<const candidate> nodes) {
  const std::size_t even_share = tasks.instances(stage) / nodes.size();
  std::size_t extras = tasks.instances(stage) % nodes.size();
  std::vector<std::size_t> load(nodes.size());
  const auto put = [&](std::uint32_t instance, std::size_t index) {
    tasks.place(tasks.task(stage, instance), nodes[index].node);
    ++load[index];
  };

  std::vector<std::uint32_t> homeless;
  for (std::uint32_t instance = 0; instance < tasks.instances(stage); ++instance) {
    const task_slot wanted{static_cast<std::uint32_t>(stage), instance};
    const auto holder = std::find_if(nodes.begin(), nodes.end(), [&](const candidate& each) {
      return std::binary_search(each.slots.begin(), each.slots.end(), wanted);
    });
    const auto index = static_cast<std::size_t>(holder - nodes.begin());
    if (holder == nodes.end() || load[index] >= even_share + std::min<std::size_t>(extras, 1)) {
      homeless.push_back(instance);
      continue;
    }
    if (load[index] == even_share) --extras;
    put(instance, index);
  }
  for (const std::uint32_t instance : homeless)
    put(instance,
        static_cast<std::size_t>(std::min_element(load.begin(), load.end()) - load.begin()));
}

std::vector<task_slot> slots_on(const layout& tasks, node_id node) {
  std::vector<task_slot> slots;
  for (task_id task = 0; task < tasks.tasks(); ++task) {
    if (tasks.node_of(task) != node) continue;
    slots.push_back({static_cast<std::uint32_t>(tasks.stage_of(task)),
                     static_cast<std::uint32_t>(tasks.instance_of(task))});
  }
  return slots;
}

} // namespace weir
