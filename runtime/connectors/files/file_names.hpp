#pragma once

#include <weir/runtime/connectors/files/file_options.hpp>
#include <weir/state/files/file_system.hpp>

#include <map>

namespace weir {

/// Files by their path as a job spells it, in the order of partitions.
using file_listing = std::map<std::filesystem::path, file_status>;

/// A file, or a glob with `*`, `?`, `[...]` and `**`, that starts at `folder` if it is relative.
struct file_pattern {
  std::filesystem::path pattern;
  std::filesystem::path folder;

  /// Leaves out folders, and unless the pattern asks for them, names that start with a dot and
  /// those of work in progress, such as `_temporary`.
  [[nodiscard]] file_listing matches(file_system& files) const;

  /// Whether it would match a file at that path, which need not exist. Links are not resolved.
  [[nodiscard]] bool covers(const std::filesystem::path& file) const;
};

bool has_compressed_name(std::string_view name);

/// The name that a log had before it was rotated: `app.log` for `app.log.2.gz` or
/// `app.log-20240501`. Any other name stays as it is.
std::string_view unrotated_name(std::string_view name);

std::optional<file_format> format_by_extension(const std::filesystem::path& file);

} // namespace weir
