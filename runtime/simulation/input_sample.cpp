#include <weir/runtime/simulation/input_sample.hpp>

#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/runtime/simulation/memory_source.hpp>
#include <weir/runtime/simulation/spout_sample.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <thread>

namespace weir::simulation {
namespace {

/// Returns how many rows there were, good and bad.
std::size_t append_sampled(read_result found, input_partition& to) {
  const batch rows = found.rows.take();
  for (const record& each : rows.records)
    to.entries.emplace_back(input_row{each.time, std::string{each.row().bytes()}, each.rank});
  to.entries.insert(to.entries.end(), found.bad.begin(), found.bad.end());
  if (found.watermark != start_of_time) to.entries.emplace_back(found.watermark);
  return rows.records.size() + found.bad.size();
}

std::vector<input_partition> read_sample(const source_connector& source,
                                         const connector_context& context, std::uint64_t most_rows,
                                         source_sample& counts) {
  const std::unique_ptr<source_reader> reader = source.open(context, {});
  std::vector<partition> listed = reader->partitions();
  std::sort(listed.begin(), listed.end(), [](const partition& one, const partition& other) {
    return one.ordinal < other.ordinal;
  });
  std::vector<input_partition> sample;
  std::vector<std::unique_ptr<partition_reader>> open;
  for (const partition& each : listed) {
    open.push_back(reader->open(each, std::nullopt));
    sample.push_back({.name = each.name, .label = open.back()->label()});
  }

  const auto read = [&](std::size_t index, std::size_t most) {
    read_result found;
    const read_status status = open[index]->read(found, most);
    return std::pair{append_sampled(std::move(found), sample[index]), status};
  };
  read_evenly(open.size(), source.endless(), most_rows, read, counts);
  return sample;
}

} // namespace

void read_evenly(std::size_t partitions, bool endless, std::uint64_t most_rows,
                 const sample_reader& read, source_sample& counts) {
  using namespace std::chrono_literals;
  const duration patience = endless ? 1s : 30s;
  auto heard_at = std::chrono::steady_clock::now();
  std::vector<bool> ended(partitions);
  std::size_t unfinished = partitions;
  while (unfinished > 0 && counts.rows < most_rows &&
         std::chrono::steady_clock::now() - heard_at < patience) {
    const std::uint64_t share =
        std::clamp<std::uint64_t>((most_rows - counts.rows) / unfinished, 1, 4096);
    bool silent = true;
    for (std::size_t index = 0; index < partitions && counts.rows < most_rows; ++index) {
      if (ended[index]) continue;
      const auto [rows, status] = read(index, share);
      counts.rows += rows;
      silent = silent && rows == 0 && status == read_status::waiting;
      if (status != read_status::ended) continue;
      ended[index] = true;
      --unfinished;
    }
    if (silent) {
      std::this_thread::sleep_for(10ms);
    } else {
      heard_at = std::chrono::steady_clock::now();
    }
  }
  counts.cut_short = unfinished > 0;
}

std::vector<source_sample> sample_inputs(plan& job, std::uint64_t most_rows, file_system& files,
                                         const std::function<void(const std::string&)>& warn) {
  std::vector<source_sample> samples;
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    stage& each = job.at(index);
    auto* source = std::get_if<source_spec>(&each.spec);
    if (source == nullptr) continue;
    const connector_context context{
        .name = each.name,
        .columns = each.outputs.front().columns,
        .job_id = "chaos",
        .files = &files,
        .now = []() -> timestamp { return std::chrono::system_clock::now(); },
        .wake = [] {},
        .warn = warn};
    source_sample& counts = samples.emplace_back(source_sample{each.name});
    try {
      if (const auto* table = as_transactional(*source->connector))
        source->connector = table->sample();
      const spout_setup* spout = spout_behind(*source->connector);
      source->connector =
          spout != nullptr
              ? make_spout_connector(sample_spout(*spout, most_rows, counts))
              : memory_source(read_sample(*source->connector, context, most_rows, counts));
    } catch (const error& cause) {
      throw error{cause.code(), fmt::format("source '{}': {}", each.name, cause.what())};
    }
  }
  return samples;
}

} // namespace weir::simulation
