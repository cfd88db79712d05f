#include <weir/state/files/file_system.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weir {
namespace {

[[noreturn]] void throw_file_error(std::string_view action, const std::filesystem::path& file,
                                   int code = errno) {
  const std::string cause =
      fmt::format("cannot {} {}: {}", action, file.string(), std::generic_category().message(code));
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) {
    throw error{errc::disk_full,
                cause + "; the disk is full, so free some space and run the job again to resume"};
  }
  if (code == EPIPE) throw error{errc::output_closed, cause};
  throw error{errc::io, code == EMFILE ? cause + "; raise the limit with `ulimit -n`" : cause};
}

bool is_missing(int code) { return code == ENOENT || code == ENOTDIR; }

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

file_status to_file_status(const struct stat& found) {
  file_kind kind = file_kind::stream;
  if (S_ISREG(found.st_mode)) kind = file_kind::regular;
  if (S_ISDIR(found.st_mode)) kind = file_kind::folder;
  return {.kind = kind,
          .size = static_cast<std::uint64_t>(found.st_size),
          .identity = found.st_ino,
          .modified = found.st_mtim.tv_sec * 1'000'000'000 + found.st_mtim.tv_nsec};
}

/// Whether a descriptor can be used without blocking.
bool is_ready(int descriptor, short event, duration patience) {
  const auto millis = patience == wait_for_ever ? -1 : patience / std::chrono::milliseconds{1};
  pollfd wanted{.fd = descriptor, .events = event, .revents = 0};
  return uninterrupted([&] { return ::poll(&wanted, 1, static_cast<int>(millis)); }) != 0;
}

class posix_file final : public open_file, public input_stream {
public:
  posix_file(int descriptor, std::filesystem::path name)
      : descriptor_{descriptor}, name_{std::move(name)} {
    if (descriptor_ < 0) throw_file_error("open", name_);
  }
  ~posix_file() override { ::close(descriptor_); }
  posix_file(const posix_file&) = delete;
  posix_file& operator=(const posix_file&) = delete;

  [[nodiscard]] bool allows_threads() const override { return true; }

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    std::size_t done = 0;
    while (done < into.size()) {
      const ssize_t got = uninterrupted([&] {
        return ::pread(descriptor_, into.data() + done, into.size() - done,
                       static_cast<off_t>(offset + done));
      });
      if (got < 0) throw_file_error("read", name_);
      if (got == 0) break;
      done += static_cast<std::size_t>(got);
    }
    return done;
  }

  std::optional<std::size_t> read(std::span<char> into, duration patience) override {
    while (is_ready(descriptor_, POLLIN, patience)) {
      const ssize_t got = ::read(descriptor_, into.data(), into.size());
      if (got > 0) return static_cast<std::size_t>(got);
      if (got == 0) return std::nullopt;
      if (errno != EINTR && errno != EAGAIN) throw_file_error("read", name_);
    }
    return 0;
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t put = uninterrupted([&] {
        return ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      });
      if (put < 0) throw_file_error("write", name_);
      offset += static_cast<std::size_t>(put);
      bytes.remove_prefix(static_cast<std::size_t>(put));
    }
    // Only a hint, so that the disk works meanwhile and `sync` holds up a checkpoint for less long.
    constexpr std::uint64_t stretch = std::uint64_t{4} << 20;
    if (offset < written_back_ + stretch) return;
    ::sync_file_range(descriptor_, static_cast<off_t>(written_back_),
                      static_cast<off_t>(offset - written_back_), SYNC_FILE_RANGE_WRITE);
    written_back_ = offset;
  }

  void sync() override {
    if (uninterrupted([&] { return ::fsync(descriptor_); }) < 0) throw_file_error("sync", name_);
  }

  file_status status() override {
    struct stat found {};
    if (::fstat(descriptor_, &found) < 0) throw_file_error("look at", name_);
    return to_file_status(found);
  }

private:
  int descriptor_;
  std::filesystem::path name_;
  std::uint64_t written_back_ = 0;
};

class posix_file_system final : public file_system {
public:
  std::optional<file_status> status(const path& file) override {
    struct stat found {};
    if (::stat(or_here(file).c_str(), &found) == 0) return to_file_status(found);
    if (!is_missing(errno)) throw_file_error("look at", file);
    return std::nullopt;
  }

  std::vector<std::string> list(const path& folder) override {
    std::vector<std::string> names;
    std::error_code failure;
    for (std::filesystem::directory_iterator entry{or_here(folder), failure}, end;
         !failure && entry != end; entry.increment(failure)) {
      names.push_back(entry->path().filename());
    }
    if (failure && !is_missing(failure.value())) throw_file_error("list", folder, failure.value());
    std::sort(names.begin(), names.end());
    return names;
  }

  std::unique_ptr<open_file> open(const path& file, open_mode mode) override {
    int flags = mode == open_mode::read ? O_RDONLY : O_RDWR | O_CREAT;
    if (mode == open_mode::create) flags |= O_EXCL;
    const int descriptor = open_descriptor(file, flags);
    if (descriptor < 0 && mode == open_mode::read && is_missing(errno)) return nullptr;
    if (descriptor < 0) throw_file_error(mode == open_mode::read ? "open" : "write", file);
    return std::make_unique<posix_file>(descriptor, file);
  }

  void make_folder(const path& folder) override {
    if (status(folder)) return;
    make_folder(folder.parent_path());
    if (::mkdir(folder.c_str(), 0777) < 0 && errno != EEXIST) {
      throw_file_error("make the folder", folder);
    }
    sync_folder(folder.parent_path());
  }

  void rename(const path& from, const path& to) override {
    if (::rename(from.c_str(), to.c_str()) < 0) throw_file_error("rename", from);
  }

  void remove(const path& file) override {
    if (::unlink(file.c_str()) < 0 && !is_missing(errno)) throw_file_error("remove", file);
  }

  void sync_folder(const path& folder) override {
    const int descriptor = open_descriptor(or_here(folder), O_RDONLY | O_DIRECTORY);
    if (descriptor < 0) throw_file_error("open", folder);
    posix_file{descriptor, folder}.sync();
  }

  std::unique_ptr<input_stream> open_stream(const path& file) override {
    if (file != "-") return std::make_unique<posix_file>(open_descriptor(file, O_RDONLY), file);
    return std::make_unique<posix_file>(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0),
                                        "standard input");
  }

  void write_standard_output(std::string_view bytes) override {
    while (!bytes.empty() && is_ready(STDOUT_FILENO, POLLOUT, wait_for_ever)) {
      const ssize_t put = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
      if (put >= 0) {
        bytes.remove_prefix(static_cast<std::size_t>(put));
      } else if (errno != EINTR && errno != EAGAIN) {
        throw_file_error("write to", "standard output");
      }
    }
  }

private:
  static path or_here(const path& folder) { return folder.empty() ? "." : folder; }

  static int open_descriptor(const path& file, int flags) {
    return uninterrupted([&] { return ::open(file.c_str(), flags | O_CLOEXEC, 0666); });
  }
};

} // namespace

file_system& real_file_system() {
  static posix_file_system files;
  return files;
}

} // namespace weir
