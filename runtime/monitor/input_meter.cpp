#include <weir/runtime/monitor/input_meter.hpp>

#include <weir/runtime/monitor/stage_totals.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr duration longest_recent = std::chrono::seconds{30};
constexpr duration shortest_recent = std::chrono::seconds{5};
constexpr std::uint64_t ample_rows = 1000;

/// A pause shorter than the first is ordinary traffic, and one longer than the second never is.
constexpr duration least_notable_silence = std::chrono::seconds{5};
constexpr duration surely_notable_silence = std::chrono::minutes{2};

std::uint64_t growth(std::uint64_t from, std::uint64_t to) { return to - std::min(from, to); }

} // namespace

bool recent_input::is_silent(const partition_status& partition) const {
  if (partition.state != partition_state::waiting && partition.state != partition_state::absent)
    return false;
  const auto found = pauses.find(partition.name);
  const duration usual = found == pauses.end() ? duration::zero() : found->second;
  return partition.silent_for >=
         std::clamp(usual * 5 / 2, least_notable_silence, surely_notable_silence);
}

std::vector<recent_input> input_meter::measure(const job_status& status) {
  // A rollback sets the counts back, and the silences too.
  if (std::exchange(attempt_, status.attempts) != status.attempts && attempt_ > 1) sources_.clear();
  std::vector<recent_input> all(status.stages.size());
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (!status.stages[index].inputs.empty()) continue;
    all[index] = count_rows(status.elapsed, status.stages[index], sources_[index]);
    note_pauses(status.stages[index], sources_[index], all[index]);
  }
  return all;
}

recent_input input_meter::count_rows(duration now, const stage_status& source,
                                     source_meter& meter) {
  const stage_totals sums = total_of(source);
  const totals latest{now, sums.counter("read"), sums.counter("late"), sums.counter("bad"),
                      sums.delays};
  std::deque<totals>& earlier = meter.earlier;
  if (earlier.empty() || now - earlier.back().at >= std::chrono::seconds{1})
    earlier.push_back(latest);
  while (earlier.size() > 1 && now - earlier[1].at >= longest_recent) earlier.pop_front();

  const auto ample = std::find_if(earlier.rbegin(), earlier.rend(), [&](const totals& each) {
    return now - each.at >= shortest_recent && growth(each.read, latest.read) >= ample_rows;
  });
  const totals& start = ample == earlier.rend() ? earlier.front() : *ample;
  return {now - start.at, growth(start.read, latest.read), growth(start.late, latest.late),
          growth(start.bad, latest.bad), latest.delays.since(start.delays)};
}

void input_meter::note_pauses(const stage_status& source, source_meter& meter, recent_input& into) {
  std::map<std::string, rhythm> shown;
  for (const instance_status& instance : source.instances) {
    for (const partition_status& each : instance.partitions) {
      rhythm& known = shown[each.name] = meter.partitions[each.name];
      // A long pause fades with every row that comes after it.
      if (each.silent_for < known.silent_for)
        known.pause = std::max(known.silent_for, known.pause * 9 / 10);
      known.silent_for = each.silent_for;
      if (known.pause > duration::zero()) into.pauses[each.name] = known.pause;
    }
  }
  meter.partitions = std::move(shown);
}

} // namespace weir
