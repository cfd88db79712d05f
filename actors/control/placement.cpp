#include <weir/actors/control/placement.hpp>

#include <algorithm>

namespace weir {

bool is_bound_to_coordinator(const stage& which) {
  if (const auto* source = std::get_if<source_spec>(&which.spec)) return source->connector->local();
  if (const auto* sink = std::get_if<sink_spec>(&which.spec)) return sink->connector->local();
  return false;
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
