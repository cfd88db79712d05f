#include <weir/runtime/execution/rewind.hpp>

#include <weir/actors/event_time/partition_clock.hpp>
#include <weir/actors/tasks/operator_host.hpp>
#include <weir/actors/tasks/source_state.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

std::size_t source_to_rewind(const plan& job, const std::string& name) {
  std::vector<std::string> known;
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    const stage& each = job.stages()[index];
    if (!each.inputs.empty()) continue;
    if (each.name == name) return index;
    known.push_back(each.name);
  }
  throw error{errc::invalid_job, fmt::format("cannot rewind '{}': no source has that name{}", name,
                                             suggest(name, known))};
}

snapshot rewound_source(const plan& job, const checkpoint& stored, std::size_t source,
                        timestamp to) {
  source_state state = restore_source(&stored, job, source);
  if (state.passed != end_of_time) state.passed = std::min(state.passed, to);
  // They were measured against the wrong time.
  state.delays = {};
  for (stored_partition& each : state.partitions) {
    partition_clock clock{std::get<source_spec>(job.stages()[source].spec).time, 0};
    cell_reader cells{each.clock};
    clock.restore(cells);
    clock.rewind(to);
    byte_buffer saved;
    clock.save(row_writer{saved});
    each.clock = saved.view();
  }
  return save_source(state);
}

void rewind_from(const plan& job, checkpoint& stored, std::size_t source, timestamp to) {
  for (stage_state& was : stored.stages) {
    const auto current = std::ranges::find_if(
        job.stages(), [&](const stage& each) { return stored_state_of(&stored, each) == &was; });
    if (current == job.stages().end()) continue;
    if (&*current == &job.stages()[source])
      was.snapshots = {rewound_source(job, stored, source, to)};
    for (std::size_t input = 0; input < current->inputs.size(); ++input) {
      if (!std::ranges::binary_search(job.sources_of(current->inputs[input].from), source))
        continue;
      for (snapshot& each : was.snapshots) rewind_stored_watermark(each, input, to);
    }
  }
}

} // namespace

std::shared_ptr<const checkpoint> rewind_watermarks(const plan& job,
                                                    std::shared_ptr<const checkpoint> stored,
                                                    const std::map<std::string, timestamp>& times) {
  for (const auto& [name, to] : times) {
    const std::size_t source = source_to_rewind(job, name);
    if (!stored) continue;
    auto changed = std::make_shared<checkpoint>(*stored);
    rewind_from(job, *changed, source, to);
    stored = std::move(changed);
  }
  return stored;
}

} // namespace weir
