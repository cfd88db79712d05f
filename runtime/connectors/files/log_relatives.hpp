#pragma once

// Which files may hold the same log: its rotations, backups and corrected copies.

#include <weir/runtime/connectors/files/followed_log.hpp>

namespace weir {

/// `logs/app.log` for `logs/app.log.1`; any other path stays as it is.
std::filesystem::path unrotated_path(const std::filesystem::path& file);

/// What the paths of a log's rotations start with: `logs/app` for `logs/app.log`.
std::string family_of(const std::filesystem::path& home);

/// The families that a file could belong to, as `app.log.1` and `app-2.log` do to `app`.
std::vector<std::string> families_of(const std::filesystem::path& file);

/// Whether the text of `copy` is, as far as it goes, the start of `original`.
bool repeats_start(const follow_setup& setup, const std::filesystem::path& copy,
                   const std::filesystem::path& original);

/// Whether most of the first rows of `file` are among the first rows of `log`, as they are in a
/// corrected copy and not in the next generation.
bool repeats_rows(const follow_setup& setup, const std::filesystem::path& file,
                  const followed_log& log);

} // namespace weir
