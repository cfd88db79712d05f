#include <weir/runtime/simulation/sink_watch.hpp>

#include <weir/runtime/simulation/faulty_parts.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir::simulation {
namespace {

bool is_hidden_file(const std::string& name) {
  return name.starts_with('.') || name.starts_with('_');
}

/// The complete lines of all visible files below `folder`, but for the headers of CSV files.
void gather_lines(memory_file_system& disk, const std::filesystem::path& folder,
                  std::vector<std::string>& lines) {
  for (const std::string& name : disk.list(folder)) {
    const std::filesystem::path file = folder / name;
    if (const auto status = disk.status(file); status && status->kind == file_kind::folder) {
      gather_lines(disk, file, lines);
      continue;
    }
    if (is_hidden_file(name)) continue;
    const std::string content = disk.content(file);
    bool header = file.extension() == ".csv";
    for (std::size_t from = 0, to = 0; (to = content.find('\n', from)) != std::string::npos;
         from = to + 1) {
      if (!std::exchange(header, false)) lines.push_back(content.substr(from, to - from));
    }
  }
}

/// Moments keep their names, so these must be literals.
std::string_view file_moment(std::string_view operation) {
  for (const std::string_view name : {"file create", "file write", "file sync", "file rename",
                                      "file remove", "file make_folder", "file sync_folder"}) {
    if (name.substr(name.find(' ') + 1) == operation) return name;
  }
  return "file change";
}

/// Whether these are upserts that skip some of a row's versions, and which ones depends on timing.
bool skips_versions(const plan& job, stream_id rows) {
  if (job.stream(rows).changes() != change_mode::upserts) return false;
  const stage& maker = job.stages()[rows.stage];
  return maker.type == "view_key" || maker.type == "newest" ||
         std::ranges::any_of(maker.inputs,
                             [&](const edge& input) { return skips_versions(job, input.from); });
}

} // namespace

bool is_recorded(const subject& job, const stage& sink) {
  // Which lines of a changelog cancel out cannot be told from their text.
  const auto& changes = job.job.stream(sink.inputs[0].from).changelog;
  return !job.destinations.contains(sink.name) &&
         (!std::get<sink_spec>(sink.spec).connector->confined() || (changes && changes->op) ||
          skips_versions(job.job, sink.inputs[0].from));
}

std::vector<std::string> visible_lines(memory_file_system& disk) {
  std::vector<std::string> lines;
  gather_lines(disk, "/", lines);
  gather_lines(disk, {}, lines);
  return lines;
}

sink_watch::sink_watch(const subject& job, std::size_t stage, const row_counts* wanted,
                       random_source& random)
    : name_{job.job.stages()[stage].name}, wanted_{wanted}, judge_{std::nullopt, wanted},
      connector_{std::get<sink_spec>(job.job.stages()[stage].spec).connector} {
  const auto& changes = job.job.stream(job.job.stages()[stage].inputs[0].from).changelog;
  const std::optional<std::size_t> op = changes ? changes->op : std::nullopt;
  if (const auto given = job.destinations.find(name_); given != job.destinations.end()) {
    outside_ = given->second;
  } else if (is_recorded(job, job.job.stages()[stage])) {
    recorded_ = std::make_shared<recording>();
    connector_ = recorder(recorded_, random.one_in(2));
    judge_ = {op, wanted};
    if (changes && skips_versions(job.job, job.job.stages()[stage].inputs[0].from))
      table_key_ = changes->key;
    recorded_->has_signs = !table_key_.empty();
  }
}

std::shared_ptr<const sink_connector> sink_watch::connect(world& home) {
  disk_.before_change([this, &home](std::string_view operation, const std::filesystem::path&) {
    home.reach(fault_site::disk, file_moment(operation));
    disk_changed_ = true;
  });
  return with_faults(home, connector_, disk_);
}

void sink_watch::cut_power(std::uint64_t seed) {
  disk_.crash(seed);
  disk_changed_ = may_shrink_ = true;
}

std::string sink_watch::look(std::vector<std::string>& published, bool ended) {
  std::string problem;
  if (!table_key_.empty()) {
    for (const std::string& entry : std::span{recorded_->published}.subspan(judge_.seen())) {
      published.push_back(entry.substr(1));
      judge_.upsert(row_view{published.back()}, table_key_, entry.front() == '-');
    }
  } else if (recorded_) {
    const auto fresh = std::span{recorded_->published}.subspan(judge_.seen());
    published.insert(published.end(), fresh.begin(), fresh.end());
    problem = judge_.add(fresh);
  } else {
    problem = look_outside(published, ended);
  }
  if (problem.empty() && ended) problem = judge_.finish();
  return problem.empty() ? "" : fmt::format("sink '{}' {}", name_, problem);
}

std::string sink_watch::look_outside(std::vector<std::string>& published, bool ended) {
  std::vector<std::string> lines;
  if (outside_) {
    lines = outside_(disk_);
  } else if (std::exchange(disk_changed_, false) || ended) {
    lines = visible_lines(disk_);
  } else {
    return {};
  }
  byte_buffer cells;
  for (std::string& line : lines) {
    cells.clear();
    row_writer{cells}.text(line);
    line = cells.view();
  }
  // A destination of the user's own may be a table, whose rows come and go.
  if (!std::exchange(may_shrink_, false) && !outside_ && lines.size() < published.size())
    return fmt::format("has withdrawn {} published rows", published.size() - lines.size());
  const bool only_grew = lines.size() >= published.size() &&
                         std::equal(published.begin(), published.end(), lines.begin());
  if (!only_grew) judge_ = {std::nullopt, wanted_};
  published = std::move(lines);
  return judge_.add(std::span{published}.subspan(judge_.seen()));
}

} // namespace weir::simulation
