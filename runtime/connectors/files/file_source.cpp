#include <weir/runtime/connectors/files/file_source.hpp>

#include <weir/runtime/connectors/files/column_sampling.hpp>
#include <weir/runtime/connectors/files/followed_files.hpp>
#include <weir/runtime/connectors/files/listed_files.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weir {

struct file_input::listing {
  file_pattern pattern;
  file_options options;
  file_system* system = nullptr;
  std::vector<listed_file> files;
  file_aliases aliases;

  /// Looks at the start of a file.
  template <class Action>
  auto sample(const listed_file& file, Action action) const {
    text_window text{file.input(*system, {.growing = options.follow})};
    return naming_file(file.name, [&] { return action(text); });
  }

  void find_files() {
    if (pattern.pattern == "-") {
      files.push_back(
          {"standard input", "-", std::make_shared<stream_input>(system->open_stream("-"))});
      return;
    }
    for (const auto& [name, status] : pattern.matches(*system)) {
      listed_file& file = files.emplace_back(listed_file{name, pattern.folder / name});
      if (status.kind == file_kind::stream) {
        file.stream = std::make_shared<stream_input>(system->open_stream(file.path));
      }
    }
    if (!files.empty()) return;
    if (system->status(pattern.folder / pattern.pattern)) {
      throw error{errc::invalid_job,
                  fmt::format("'{}' is a folder; name its files, as in '{}'",
                              pattern.pattern.string(), (pattern.pattern / "*.csv").string())};
    }
    if (options.follow) return;
    const bool elsewhere = pattern.pattern.is_relative() && !pattern.folder.empty();
    throw error{errc::invalid_job, fmt::format("no file matches '{}'{}", pattern.pattern.string(),
                                               elsewhere ? " in " + pattern.folder.string() : "")};
  }

  [[nodiscard]] file_format find_format() const {
    if (const auto named = format_by_extension(pattern.pattern)) return *named;
    std::optional<file_format> found;
    for (const listed_file& file : files) {
      const std::optional<file_format> named = format_by_extension(file.path);
      if (found && named && found != named) {
        throw error{errc::invalid_job,
                    fmt::format("'{}' matches both CSV and JSON files; give each kind a source, "
                                "and join them with a union",
                                pattern.pattern.string())};
      }
      if (named) found = named;
    }
    for (auto file = files.begin(); !found && file != files.end(); ++file) {
      found = sample(*file, format_by_content);
    }
    if (found || !options.follow) return found.value_or(file_format::csv);
    throw error{errc::invalid_job,
                fmt::format("the format of '{}' shows neither in its name nor in any file yet; "
                            "set format to csv or jsonl",
                            pattern.pattern.string())};
  }
};

file_input::file_input(const std::string& path, const std::filesystem::path& folder,
                       file_options options, file_system& files)
    : listing_{std::make_shared<listing>(listing{{path, folder}, std::move(options), &files})} {
  listing_->find_files();
  if (!listing_->options.format) listing_->options.format = listing_->find_format();
}

void file_input::rename_files(file_aliases aliases) {
  for (listed_file& file : listing_->files) file.name = aliases.alias_of(file.name);
  listing_->aliases = std::move(aliases);
}

bool file_input::is_read_once() const {
  return std::any_of(listing_->files.begin(), listing_->files.end(),
                     [](const listed_file& file) { return file.stream != nullptr; });
}

file_format file_input::format() const {
  return listing_->options.format.value_or(file_format::csv);
}

std::vector<std::string> file_input::columns(std::span<const std::string> named) const {
  const auto identity = [&](const std::string& name) {
    return format() == file_format::csv ? folded(name) : name;
  };
  std::vector<std::string> all;
  std::set<std::string> in_earlier_files;
  for (const listed_file& file : listing_->files) {
    const std::vector<std::string> names = listing_->sample(
        file, [&](text_window& text) { return sample_columns(text, format(), named); });
    const std::size_t known = all.size();
    for (const std::string& name : names) {
      const bool repeated = std::find(all.begin(), all.end(), name) != all.end();
      if (!repeated && !in_earlier_files.contains(identity(name))) all.push_back(name);
    }
    for (const std::string& name : std::span{all}.subspan(known)) {
      in_earlier_files.insert(identity(name));
    }
  }
  // Input that is still empty contradicts no name.
  if (all.empty()) all.assign(named.begin(), named.end());
  return all;
}

std::shared_ptr<const source_connector> file_input::connector(row_format rows) const {
  const time_parser refuses_wrong_settings{rows.times};
  const file_options& options = listing_->options;
  text_reading how{format(), {std::move(rows), options.nulls}};
  const bool is_pipe = listing_->files.size() == 1 && listing_->files.front().stream;
  if (options.follow && !is_pipe) {
    return make_following_source(listing_->pattern, std::move(how), listing_->aliases,
                                 options.shared);
  }
  return make_listed_source(listing_->files, std::move(how), options);
}

} // namespace weir
