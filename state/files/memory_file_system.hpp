#pragma once

#include <weir/state/files/file_system.hpp>

#include <functional>

namespace weir {

/// Files in memory, for the simulator and for tests. It knows what has been synced, so that a crash
/// can lose the rest as a power cut would.
class memory_file_system : public file_system {
public:
  memory_file_system();

  /// Writes a whole file, and makes it and its folders durable. An existing file keeps its
  /// identity.
  void put(const path& file, std::string_view content);

  /// Adds to a file, durably.
  void append(const path& file, std::string_view content);

  /// Throws `io` if there is no such file.
  [[nodiscard]] std::string content(const path& file) const;

  /// Keeps what was synced and a seeded choice of the rest: each folder's unsynced changes up to
  /// some point, and each file's unsynced writes up to some byte. Files that were open fail from
  /// now on.
  void crash(std::uint64_t seed);

  /// `hook` runs before each change or sync, and may throw to make it fail or to stand for a crash.
  /// The operations are `create`, `write`, `sync`, `make_folder`, `rename`, `remove`,
  /// `sync_folder`.
  using change_hook = std::function<void(std::string_view operation, const path& file)>;
  void before_change(change_hook hook);

  /// A write that takes all files together past this size stops there and throws `disk_full`.
  void set_capacity(std::optional<std::uint64_t> bytes);

  void feed_standard_input(std::string_view bytes);
  void close_standard_input();
  [[nodiscard]] std::string standard_output() const;

  /// How many files are open now.
  [[nodiscard]] std::size_t open_files() const;

  std::optional<file_status> status(const path& file) override;
  std::vector<std::string> list(const path& folder) override;
  std::unique_ptr<open_file> open(const path& file, open_mode mode) override;
  void make_folder(const path& folder) override;
  void rename(const path& from, const path& to) override;
  void remove(const path& file) override;
  void sync_folder(const path& folder) override;
  std::unique_ptr<input_stream> open_stream(const path& file) override;
  void write_standard_output(std::string_view bytes) override;

private:
  struct disk;
  class handle;
  class standard_input;
  std::shared_ptr<disk> disk_;
};

} // namespace weir
