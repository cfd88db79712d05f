#pragma once

// Every file operation of the connectors, so that the simulator can replace them. A failure is an
// `error` of code `io` or `disk_full` that names the path.

#include <weir/serialization/base/time.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

enum class file_kind : std::uint8_t {
  regular,
  folder,
  stream, ///< A pipe or device.
};

struct file_status {
  file_kind kind = file_kind::regular;
  std::uint64_t size = 0;

  /// Stays with a file through a rename. A new file may get that of a removed one.
  std::uint64_t identity = 0;

  /// When the content last changed, in nanoseconds since 1970. Two quick changes may share it.
  std::int64_t modified = 0;

  bool operator==(const file_status&) const = default;
};

/// An open file. It stays the same file when it is renamed or removed.
class open_file {
public:
  virtual ~open_file() = default;

  /// Returns how many bytes it read, which is fewer than asked only at the end of the file.
  virtual std::size_t read(std::uint64_t offset, std::span<char> into) = 0;

  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;

  /// Makes the content durable. The name is durable only once its folder is synced.
  virtual void sync() = 0;

  virtual file_status status() = 0;

  /// Whether other threads may `read` it meanwhile.
  [[nodiscard]] virtual bool allows_threads() const { return false; }
};

inline constexpr duration no_wait = duration::zero();
inline constexpr duration wait_for_ever = duration::max();

/// Bytes that can be read only once: standard input, or a named pipe.
class input_stream {
public:
  virtual ~input_stream() = default;

  /// Returns how many bytes it read, or nothing at the end. Returns 0 if `patience` runs out.
  virtual std::optional<std::size_t> read(std::span<char> into, duration patience) = 0;
};

enum class open_mode : std::uint8_t {
  read,
  write,  ///< Creates the file if need be, and keeps its content.
  create, ///< The file must not exist.
};

/// Any thread may call it.
class file_system {
public:
  using path = std::filesystem::path;

  virtual ~file_system() = default;

  /// Nothing if there is no such file.
  virtual std::optional<file_status> status(const path& file) = 0;

  /// The names in a folder, sorted; none if there is no such folder.
  virtual std::vector<std::string> list(const path& folder) = 0;

  /// Null if a file to be read does not exist.
  virtual std::unique_ptr<open_file> open(const path& file, open_mode mode) = 0;

  /// Makes a folder and those above it, durably.
  virtual void make_folder(const path& folder) = 0;

  /// Atomic, and replaces `to`.
  virtual void rename(const path& from, const path& to) = 0;

  /// Does nothing if there is no such file.
  virtual void remove(const path& file) = 0;

  /// Makes durable what was created, renamed and removed in a folder.
  virtual void sync_folder(const path& folder) = 0;

  /// `-` is standard input.
  virtual std::unique_ptr<input_stream> open_stream(const path& file) = 0;

  virtual void write_standard_output(std::string_view bytes) = 0;
};

file_system& real_file_system();

} // namespace weir
