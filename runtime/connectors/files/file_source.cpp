#include <weir/runtime/connectors/files/file_source.hpp>

#include <weir/runtime/connectors/files/column_sampling.hpp>
#include <weir/runtime/connectors/files/followed_files.hpp>
#include <weir/runtime/connectors/files/listed_files.hpp>
#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace weir {
namespace {

/// How much JSON a source looks through for fields, beyond each file's first rows.
constexpr std::size_t json_sample_bytes = std::size_t{16} << 20U;

void check_options(const file_options& options) {
  const std::array marks{options.delimiter.value_or(','), options.quote.value_or('"'),
                         options.escape};
  const auto is_unusable = [](char mark) {
    return mark == '\n' || mark == '\r' || static_cast<unsigned char>(mark) > 127;
  };
  if (std::any_of(marks.begin(), marks.end(), is_unusable) || marks[0] == '\0' ||
      marks[0] == marks[1] || marks[0] == marks[2]) {
    throw error{errc::invalid_job, "'delimiter', 'quote' and 'escape' must be ASCII characters "
                                   "that end no line, and the delimiter must differ from both"};
  }
  if (options.decimal && options.decimal != ',' && options.decimal != '.') {
    throw error{errc::invalid_job, R"('decimal' must be "," or ".")"};
  }
  check_encoding(options.encoding);
}

csv_dialect csv_dialect_of(const file_options& options) {
  // A quote that escapes itself is the default.
  return {options.delimiter, options.header, options.names, options.quote,
          options.escape == options.quote.value_or('"') ? '\0' : options.escape};
}

bool resembles_field(const std::string& one, const std::string& other) {
  return !suggest(one, std::span{&other, 1}).empty();
}

} // namespace

struct file_input::listing {
  file_pattern pattern;
  file_options options;
  file_system* system = nullptr;
  std::vector<listed_file> files;
  file_aliases aliases;

  /// Each list of columns that a file offers, and the first such file; filled by the first look
  /// that has no names to find.
  std::optional<std::vector<std::pair<std::vector<std::string>, std::string>>> layouts;

  /// Looks at the start of a file.
  template <class Action>
  auto sample(const listed_file& file, Action action) const {
    text_window text{file.input(*system, {.growing = options.follow}), options.encoding};
    return naming_file(file.name, [&] { return action(text); });
  }

  const auto& all_layouts() {
    if (layouts) return *layouts;
    std::vector<std::pair<std::vector<std::string>, std::string>> found;
    std::set<std::vector<std::string>> known;
    std::size_t spare_bytes = json_sample_bytes;
    for (const listed_file& file : files) {
      std::size_t none = 0;
      std::vector<std::string> names = columns_of(file, {}, file.stream ? none : spare_bytes);
      if (known.insert(names).second) found.emplace_back(std::move(names), file.name);
    }
    return layouts.emplace(std::move(found));
  }

  std::vector<std::string> columns_of(const listed_file& file, std::span<const std::string> named,
                                      std::size_t& spare_bytes) const {
    const file_format format = options.format.value();
    return sample(file, [&](text_window& text) {
      return format == file_format::csv ? sample_header(text, csv_dialect_of(options), named)
                                        : sample_fields(text, format, named, spare_bytes);
    });
  }

  /// Any JSON row may lack a field. But a file that has another instead, which never comes beside
  /// it, may have called it that. In a changelog, whose deletions have fields of their own, the
  /// name must be similar too.
  void refuse_renamed_field(const std::string& field, bool is_changelog) {
    const auto has_field = [&](const std::vector<std::string>& names) {
      return std::find(names.begin(), names.end(), field) != names.end();
    };
    std::set<std::string> companions;
    for (const auto& layout : all_layouts()) {
      if (has_field(layout.first)) companions.insert(layout.first.begin(), layout.first.end());
    }
    if (companions.empty()) return;
    for (const auto& [names, file] : all_layouts()) {
      for (const std::string& other : names) {
        if (companions.contains(other) || (is_changelog && !resembles_field(field, other)))
          continue;
        throw error{errc::bad_input,
                    fmt::format("{}: its rows have no field '{}', which the job computes with, but "
                                "they have '{}'; rename it, or give that file a source of its own",
                                file, field, other)};
      }
    }
  }

  void find_files() {
    if (pattern.pattern == "-") {
      files.push_back(
          {"standard input", "-", std::make_shared<stream_input>(system->open_stream("-"))});
      return;
    }
    for (const auto& [name, status] : pattern.matches(*system)) {
      listed_file& file =
          files.emplace_back(listed_file{name, pattern.folder / name, nullptr, status.size});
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
  check_options(listing_->options);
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
  std::set<std::string> listed;
  std::set<std::string> in_earlier_files;
  const auto add = [&](const std::vector<std::string>& names) {
    const std::size_t known = all.size();
    for (const std::string& name : names) {
      if (listed.contains(name) || in_earlier_files.contains(identity(name))) continue;
      listed.insert(name);
      all.push_back(name);
    }
    for (const std::string& name : std::span{all}.subspan(known)) {
      in_earlier_files.insert(identity(name));
    }
  };
  // Names find a CSV file's header, but in JSON only nested fields.
  const bool is_csv = format() == file_format::csv;
  if (!is_csv || named.empty()) {
    for (const auto& layout : listing_->all_layouts()) add(layout.first);
  }
  const auto needs_a_look = [&](const std::string& name) {
    return is_csv || !listed.contains(name);
  };
  if (std::any_of(named.begin(), named.end(), needs_a_look)) {
    std::size_t none = 0;
    for (const listed_file& file : listing_->files) add(listing_->columns_of(file, named, none));
  }
  // Input that is still empty contradicts no name.
  if (all.empty()) all.assign(named.begin(), named.end());
  return all;
}

std::shared_ptr<const source_connector> file_input::connector(row_format rows) const {
  const time_parser refuses_wrong_settings{rows.times};
  const file_options& options = listing_->options;
  if (rows.columns.size() > most_columns) {
    throw error{errc::invalid_job,
                fmt::format("the input has more than {} columns, the limit; list those to keep in "
                            "`columns`",
                            most_columns)};
  }
  csv_dialect dialect = csv_dialect_of(options);
  const auto is_numbered = [](const column& each) { return each.name.starts_with("column_"); };
  const bool takes_names = dialect.header == 0U && dialect.names.empty() &&
                           std::none_of(rows.columns.begin(), rows.columns.end(), is_numbered);
  for (std::size_t index = 0; index < rows.columns.size(); ++index) {
    const std::string& name = rows.columns[index].name;
    if (takes_names) dialect.names.push_back(name);
    if (format() != file_format::csv && listing_->files.size() > 1 && rows.use_of(index).needed) {
      listing_->refuse_renamed_field(name, !rows.key.empty());
    }
  }
  text_reading how{format(),
                   {.rows = std::move(rows),
                    .nulls = options.nulls,
                    .csv = std::move(dialect),
                    .numbers = {options.decimal, options.currency}},
                   options.encoding};
  const bool is_pipe = listing_->files.size() == 1 && listing_->files.front().stream;
  if (options.follow && !is_pipe) {
    return make_following_source(listing_->pattern, std::move(how), listing_->aliases, options);
  }
  return make_listed_source(listing_->files, std::move(how), options);
}

} // namespace weir
