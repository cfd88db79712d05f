#pragma once

#include <weir/state/files/file_system.hpp>

#include <deque>
#include <mutex>

namespace weir {

/// The bytes of a file or pipe as they are stored, by offset.
class raw_input {
public:
  virtual ~raw_input() = default;

  /// Returns how many bytes it read: 0 if there are none for now, and nothing at the end.
  virtual std::optional<std::size_t> read(std::uint64_t offset, std::span<char> into,
                                          duration patience) = 0;
};

/// A file that notices when it is truncated or replaced, and never mixes two files' bytes.
class disk_input final : public raw_input {
public:
  struct options {
    /// It has no end, and yields nothing more once it has changed. Otherwise a change is an error.
    bool growing = false;

    /// If not, each read opens the file anew, so that any number of files can be read at once.
    bool keep_open = true;

    /// Its size when it was listed. Ending before that is a change too.
    std::uint64_t least_size = 0;
  };

  disk_input(file_system& files, std::filesystem::path file, options how)
      : files_{&files}, file_{std::move(file)}, how_{how} {}

  std::optional<std::size_t> read(std::uint64_t offset, std::span<char> into,
                                  duration patience) override;

  /// Whether the file still has the bytes that were last read from it.
  bool is_intact();

  [[nodiscard]] bool is_open() const { return handle_ != nullptr; }
  /// The file, if it is kept open and has been read.
  [[nodiscard]] const std::shared_ptr<open_file>& kept_file() const { return handle_; }
  void stop_growing() { how_.growing = false; }

private:
  std::shared_ptr<open_file> handle();
  bool has_last_bytes(open_file& file) const;

  file_system* files_;
  std::filesystem::path file_;
  options how_;
  std::shared_ptr<open_file> handle_;
  std::optional<std::uint64_t> identity_;
  std::string last_bytes_;
  std::uint64_t last_end_ = 0;
};

/// A pipe, of which it keeps the start and the most recent bytes, so that a job can look at it
/// before it runs and roll back within it.
class stream_input final : public raw_input {
public:
  explicit stream_input(std::unique_ptr<input_stream> stream) : stream_{std::move(stream)} {}

  std::optional<std::size_t> read(std::uint64_t offset, std::span<char> into,
                                  duration patience) override;

private:
  static constexpr std::size_t page_size = std::size_t{1} << 20U;
  static constexpr std::size_t recent_pages = 64;

  /// Reads once from the pipe, and says whether that brought anything.
  bool receive(duration patience);

  std::mutex mutex_;
  std::unique_ptr<input_stream> stream_;

  /// The first page, and then those after the dropped ones.
  std::deque<std::unique_ptr<char[]>> pages_;
  std::uint64_t dropped_pages_ = 0;
  std::uint64_t size_ = 0;
  bool ended_ = false;
};

} // namespace weir
