#include <weir/actors/tasks/rank_range.hpp>

#include <weir/actors/event_time/partition_clock.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// A row: base, room, end and growth, and then a name and a label for each partition.
constexpr const char* ranks_part = "ranks";

/// The highest label is left to `made_rank`.
constexpr auto all_labels = static_cast<std::uint32_t>(made_rank / (position_mask + 1));

/// Enough for the files that may yet come between two, and it leaves most room for those after all.
constexpr std::uint32_t widest_label_step = 1024;

std::optional<rank_range> stored_range(const stage_state& source) {
  std::optional<rank_range> merged;
  for (const snapshot& instance : source.snapshots) {
    const state_part* part = source.inputs.empty() ? instance.find(ranks_part) : nullptr;
    if (part == nullptr) continue;
    cell_reader cells{part->data};
    const auto number = [&] { return static_cast<std::uint32_t>(cells.next().integer()); };
    rank_range& range = merged ? merged.value() : merged.emplace();
    range.base = number();
    range.room = number();
    range.end = std::max(range.end, number());
    range.growth = std::max(range.growth, number());
    while (!cells.done()) {
      std::uint32_t& label = range.labels[std::string{cells.next().bytes}];
      label = number();
    }
  }
  return merged;
}

using named_ranges = std::map<std::string, rank_range>;

named_ranges ranges_in(const checkpoint& state) {
  named_ranges ranges;
  for (const stage_state& each : state.stages) {
    if (auto range = stored_range(each)) ranges[each.name] = std::move(range).value();
  }
  return ranges;
}

std::uint32_t end_of_range(const rank_range& range) {
  return range.base + std::max(range.end, std::uint32_t{1});
}

/// Above the sources that were reset or removed too, where it can, because their rows may still be
/// in a table that this source's rows are to replace.
rank_range range_for(const std::string& name, const named_ranges& kept,
                     const named_ranges& before) {
  std::uint32_t low = 0;
  std::uint32_t high = all_labels;
  for (const auto& [other, range] : kept) {
    if (other < name) low = std::max(low, end_of_range(range));
    if (other > name) high = std::min(high, range.base);
  }
  for (const auto& [other, range] : before) {
    if (range.base < high) low = std::max(low, end_of_range(range));
  }
  if (low + 1 >= high) {
    high = all_labels;
    for (const named_ranges* ranges : {&kept, &before}) {
      for (const auto& entry : *ranges) low = std::max(low, end_of_range(entry.second));
    }
  }
  // A source that is reset again and again must not halve its room each time.
  const std::uint32_t base = before.contains(name) ? low : low + (high - low) / 2;
  return {.base = base, .room = high - base};
}

} // namespace

void rank_range::label_listing(std::span<const partition> all) {
  std::vector<const partition*> ordered;
  ordered.reserve(all.size());
  for (const partition& each : all) ordered.push_back(&each);
  std::ranges::sort(ordered, {}, &partition::ordinal);

  std::vector<const partition*> waiting;
  std::vector<const partition*> last;
  const auto label_waiting = [&](std::int64_t below, std::int64_t step) {
    for (const partition* each : waiting)
      labels[each->name] = static_cast<std::uint32_t>(below += step);
  };
  std::int64_t previous = -1;
  for (const partition* each : ordered) {
    const auto known = labels.find(each->name);
    if (known == labels.end()) {
      waiting.push_back(each);
      continue;
    }
    if (const std::int64_t step = (known->second - previous) / (std::ssize(waiting) + 1);
        step > 0) {
      label_waiting(previous, step);
    } else {
      last.insert(last.end(), waiting.begin(), waiting.end());
    }
    waiting.clear();
    previous = known->second;
  }
  waiting.insert(waiting.begin(), last.begin(), last.end());
  const std::int64_t step = std::clamp<std::int64_t>(
      (std::int64_t{room} - end) / 2 / (std::ssize(waiting) + 1), 1, widest_label_step);
  label_waiting(std::int64_t{end} - 1, step);
  growth = end += static_cast<std::uint32_t>(step * std::ssize(waiting));
}

row_rank rank_range::first_rank_of(const partition& which) {
  const std::uint32_t label = labels.try_emplace(which.name, growth + which.ordinal).first->second;
  end = std::max(end, label + 1);
  if (std::uint64_t{base} + label >= all_labels) {
    throw error{errc::bad_input,
                fmt::format("{} is one partition more than the {} that this source can keep in "
                            "order over the life of a job; start the job again with --fresh",
                            which.name, all_labels - base)};
  }
  return row_rank{base + label} * (position_mask + 1);
}

state_part rank_range::save() const {
  byte_buffer bytes;
  row_writer cells{bytes};
  cells.integer(base).integer(room).integer(end).integer(growth);
  for (const auto& [name, label] : labels) cells.text(name).integer(label);
  return {.name = ranks_part, .data = std::string{bytes.view()}};
}

rank_range restore_rank_range(const checkpoint* from, const plan& job, std::size_t stage) {
  const weir::stage& source = job.stages()[stage];
  if (const stage_state* stored = stored_state_of(from, source)) {
    if (auto range = stored_range(*stored)) return std::move(range).value();
  }
  std::uint32_t sources = 0;
  std::uint32_t before = 0;
  for (const weir::stage& each : job.stages()) {
    sources += each.inputs.empty() ? 1U : 0U;
    before += each.inputs.empty() && each.name < source.name ? 1U : 0U;
  }
  const std::uint32_t share = all_labels / (sources + 1);
  return {.base = (before + 1) * share, .room = share};
}

void place_new_sources(const plan& job, const checkpoint& stored, checkpoint& kept) {
  const named_ranges before = ranges_in(stored);
  named_ranges placed = ranges_in(kept);
  for (const stage& each : job.stages()) {
    if (!each.inputs.empty() || stored_state_of(&kept, each) != nullptr) continue;
    rank_range range = range_for(each.name, placed, before);
    kept.stages.push_back({.name = each.name, .type = each.type, .stateful = true});
    kept.stages.back().snapshots.emplace_back().parts.push_back(range.save());
    placed[each.name] = std::move(range);
  }
}

} // namespace weir
