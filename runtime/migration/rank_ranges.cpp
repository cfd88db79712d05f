// Format 1 made a rank of the source's place among the sources by name (8 bits), the partition's
// ordinal (16) and the position, and stored none of that. Now each source stores its labels. They
// get the values that format 1 used, so the ranks in operators' state stay as they are.

#include <weir/actors/tasks/rank_range.hpp>
#include <weir/runtime/migration/steps.hpp>

#include <algorithm>
#include <filesystem>

namespace weir::migration {
namespace {

constexpr std::uint32_t format_1_labels_per_source = 1U << 16U;

/// In the order of their ordinals: files by their paths, and numbered partitions by their numbers.
std::vector<std::string> partitions_in_order(const stage_state& source) {
  std::vector<std::string> names;
  for (const snapshot& instance : source.snapshots) {
    for (const state_part& part : instance.parts) {
      if (part.name == "partition") names.emplace_back(row_view{part.data}[0].bytes);
    }
  }
  const bool numbered = std::ranges::all_of(names, [](const std::string& name) {
    return name.find_first_not_of("0123456789") == std::string::npos;
  });
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::pair{numbered ? name.size() : 0, std::filesystem::path{name}};
  });
  return names;
}

} // namespace

void store_rank_ranges(draft& old) {
  for (stage_state& source : old.state.stages) {
    if (!source.inputs.empty()) continue;
    const auto place = std::ranges::count_if(old.state.stages, [&](const stage_state& each) {
      return each.inputs.empty() && each.name < source.name;
    });
    rank_range range{.base = static_cast<std::uint32_t>(place % 255) * format_1_labels_per_source,
                     .room = format_1_labels_per_source};
    const stage* now = old.planned_stage(source.name);
    const auto* spec = now == nullptr ? nullptr : std::get_if<source_spec>(&now->spec);
    for (const std::string& name : partitions_in_order(source)) {
      // The partitions of an endless source still have their ordinals.
      if (spec != nullptr && !spec->connector->endless()) range.labels[name] = range.end;
      ++range.end;
    }
    source.snapshots.at(0).parts.push_back(range.save());
  }
}

} // namespace weir::migration
