#include <weir/actors/plan/layout.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weir {
namespace {

/// One instance keeps a pace evenly, however the rows are spread.
template <class Spec>
std::size_t connector_limit(const Spec& spec) {
  return spec.rate ? 1 : spec.connector->max_instances();
}

std::size_t instances_of(const stage& which, std::size_t parallelism) {
  const std::size_t wanted = which.parallelism.value_or(parallelism);
  if (wanted == 0 || wanted > key_groups) {
    throw error{errc::invalid_job, fmt::format("'{}': parallelism must be from 1 to {}, not {}",
                                               which.name, key_groups, wanted)};
  }
  return limit_instances(which, wanted);
}

std::vector<std::size_t> instances_of(const plan& job, std::size_t parallelism) {
  std::vector<std::size_t> counts;
  for (const stage& each : job.stages()) counts.push_back(instances_of(each, parallelism));
  return counts;
}

} // namespace

std::size_t limit_instances(const stage& which, std::size_t wanted) {
  std::size_t limit = 0;
  if (const auto* source = std::get_if<source_spec>(&which.spec)) limit = connector_limit(*source);
  if (const auto* sink = std::get_if<sink_spec>(&which.spec)) limit = connector_limit(*sink);
  return limit == 0 ? wanted : std::min(wanted, limit);
}

layout::layout(const plan& job, std::size_t parallelism) : layout{instances_of(job, parallelism)} {}

layout::layout(const std::vector<std::size_t>& instances) : unaligned_(instances.size()) {
  for (const std::size_t count : instances)
    first_.push_back(first_.back() + static_cast<task_id>(count));
  nodes_.resize(first_.back());
}

std::vector<node_id> layout::workers() const {
  std::set<node_id> used(nodes_.begin(), nodes_.end());
  used.erase(0);
  return {used.begin(), used.end()};
}

std::size_t layout::stage_of(task_id task) const {
  WEIR_ASSERT(task < tasks());
  return static_cast<std::size_t>(std::upper_bound(first_.begin(), first_.end(), task) -
                                  first_.begin()) -
         1;
}

wiring wiring_of(const plan& job, const layout& tasks, std::size_t stage, std::size_t input) {
  const edge& link = job.stages()[stage].inputs[input];
  wiring result{link.route, tasks.instances(link.from.stage), tasks.instances(stage)};
  if (result.route == routing::spread) {
    const bool ordered = job.stream(link.from).changelog || job.stream(link.from).in_order;
    result.route =
        ordered || result.senders >= result.receivers ? routing::forward : routing::shuffle;
  }
  return result;
}

bool is_stateful_operator(const stage& which) {
  const auto* spec = std::get_if<operator_spec>(&which.spec);
  return spec != nullptr && spec->stateful;
}

std::vector<std::size_t> stateful_stages_behind(const plan& job, std::size_t source) {
  std::vector<std::size_t> found;
  for (std::size_t index = source + 1; index < job.stages().size(); ++index) {
    if (!is_stateful_operator(job.stages()[index])) continue;
    const std::vector<std::size_t> sources = job.sources_of({.stage = index});
    if (std::binary_search(sources.begin(), sources.end(), source)) found.push_back(index);
  }
  return found;
}

} // namespace weir
