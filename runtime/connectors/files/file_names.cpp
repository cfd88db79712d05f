#include <weir/runtime/connectors/files/file_names.hpp>

#include <weir/serialization/text/digits.hpp>
#include <weir/serialization/text/strings.hpp>

#include <algorithm>
#include <array>
#include <span>

#include <fnmatch.h>

namespace weir {
namespace {

/// What Hadoop, Spark and Delta Lake keep beside their output: attempts that may never be committed
/// or that repeat committed rows, and bookkeeping.
bool is_writers_own(const std::string& name) {
  constexpr std::array globs{"_temporary", "_spark_metadata", "_delta_log", "_SUCCESS",
                             "_started_*", "_committed_*",    "*._COPYING_"};
  return std::any_of(globs.begin(), globs.end(),
                     [&](const char* glob) { return ::fnmatch(glob, name.c_str(), 0) == 0; });
}

bool name_matches(const std::string& glob, const std::string& name) {
  return ::fnmatch(glob.c_str(), name.c_str(), FNM_PERIOD) == 0 &&
         (glob.starts_with('_') || !is_writers_own(name));
}

class glob_search {
public:
  glob_search(const file_pattern& wanted, file_system& files) : wanted_{&wanted}, files_{&files} {}

  file_listing run() {
    // A file whose own name has brackets is that file, not a glob.
    add(wanted_->pattern);
    if (found_.empty()) descend({}, wanted_->pattern.begin(), 0);
    return std::move(found_);
  }

private:
  using path = std::filesystem::path;

  /// Ends a cycle of links below `**`.
  static constexpr int deepest = 32;

  void add(const path& file) {
    const std::optional<file_status> status = files_->status(wanted_->folder / file);
    if (status && status->kind != file_kind::folder) found_.emplace(file, *status);
  }

  void descend(const path& reached, path::const_iterator part, int depth) {
    if (part == wanted_->pattern.end()) return add(reached);
    const std::string glob = part->string();
    if (glob.find_first_of("*?[") == std::string::npos) {
      return descend(reached / glob, std::next(part), depth);
    }
    const bool any_depth = glob == "**";
    if (any_depth) descend(reached, std::next(part), depth);
    if (depth == deepest) return;
    for (const std::string& name : files_->list(wanted_->folder / reached)) {
      if (!name_matches(glob, name)) continue;
      descend(reached / name, any_depth ? part : std::next(part), depth + 1);
    }
  }

  const file_pattern* wanted_;
  file_system* files_;
  file_listing found_;
};

using path_parts = std::span<const std::filesystem::path>;

bool parts_match(path_parts globs, path_parts names) {
  if (globs.empty() || names.empty()) return globs.empty() && names.empty();
  const bool any_depth = globs.front() == "**";
  if (any_depth && parts_match(globs.subspan(1), names)) return true;
  const bool matches = globs.front() == names.front() || name_matches(globs.front(), names.front());
  return matches && parts_match(globs.subspan(any_depth ? 0 : 1), names.subspan(1));
}

std::vector<std::filesystem::path> parts_of(const std::filesystem::path& file) {
  const std::filesystem::path whole = std::filesystem::absolute(file).lexically_normal();
  return {whole.begin(), whole.end()};
}

} // namespace

bool file_pattern::covers(const std::filesystem::path& file) const {
  return parts_match(parts_of(folder / pattern), parts_of(file));
}

file_listing file_pattern::matches(file_system& files) const {
  return glob_search{*this, files}.run();
}

bool has_compressed_name(std::string_view name) {
  return name.ends_with(".gz") || name.ends_with(".zst");
}

std::string_view unrotated_name(std::string_view name) {
  if (has_compressed_name(name)) name = name.substr(0, name.rfind('.'));
  const std::size_t last_letter = name.find_last_not_of("0123456789.-_:");
  const std::size_t suffix = name.find_first_of(".-_", last_letter + 1);
  const bool numbered = last_letter != std::string_view::npos && is_digit(name.back());
  return numbered ? name.substr(0, suffix) : name;
}

std::optional<file_format> format_by_extension(const std::filesystem::path& file) {
  const std::string name = folded(file.filename().string());
  const std::string_view base = unrotated_name(name);
  if (base.ends_with(".csv") || base.ends_with(".tsv")) return file_format::csv;
  if (base.ends_with(".jsonl") || base.ends_with(".ndjson") || base.ends_with(".json"))
    return file_format::jsonl;
  return std::nullopt;
}

} // namespace weir
