#include <weir/state/stores/lmdb/store_folder.hpp>

#include <weir/serialization/wire/format_version.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <lmdb.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <charconv>

namespace weir::lmdb {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view marker_name = "format";
constexpr std::string_view marker_prefix = "weir state, format ";
constexpr std::string_view reader_table_name = "lock.mdb";
constexpr off_t reader_table_bytes = 8192;

descriptor open_path(const fs::path& path, int flags) {
  return descriptor{::open(path.c_str(), flags | O_CLOEXEC, 0666)};
}

/// LMDB's locks belong to the process, so a second open would reset the first one's reader table.
bool is_open_in_this_process(const fs::path& file) {
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return false;
  for (fs::directory_iterator each{"/proc/self/fd", ignored}, end; each != end;
       each.increment(ignored)) {
    if (fs::equivalent(each->path(), file, ignored)) return true;
  }
  return false;
}

} // namespace

descriptor::~descriptor() {
  if (number_ >= 0) ::close(number_);
}

store_folder::store_folder(fs::path path, store_access access) : path_{std::move(path)} {
  if (access == store_access::run) lock();
  if (is_open_in_this_process(path_ / reader_table_name)) {
    throw error{errc::invalid_job,
                fmt::format("the state in {} is already open in this process; close it first, or "
                            "inspect it from another process",
                            path_.string())};
  }
  read_marker();
  if (access == store_access::run) {
    if (!marked()) discard_unfinished_creation();
    reserve_reader_table();
  } else if (marked() && !may_register_as_reader()) {
    shut_out_runs();
  }
}

bool store_folder::may_register_as_reader() const {
  const fs::path table = path_ / reader_table_name;
  std::error_code unknown;
  const fs::path& needed = fs::exists(table, unknown) ? table : path_;
  return ::faccessat(AT_FDCWD, needed.c_str(), W_OK, AT_EACCESS) == 0;
}

void store_folder::shut_out_runs() {
  lock_ = open_path(path_, O_RDONLY | O_DIRECTORY);
  if (!lock_) throw failure("open", errno);
  if (::flock(lock_.get(), LOCK_SH | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) throw failure("lock", errno);
  throw error{errc::io,
              fmt::format("the state in {0} is in use by a run, which would overwrite what is "
                          "being read, since this process may not write {0}/{1}; do this as the "
                          "job's user, or stop the job first",
                          path_.string(), reader_table_name)};
}

void store_folder::lock() {
  std::error_code failed;
  fs::create_directories(path_, failed);
  if (failed) throw failure("create", failed.value());
  lock_ = open_path(path_, O_RDONLY | O_DIRECTORY);
  if (!lock_) throw failure("open", errno);
  // The kernel drops this lock with the process, however that ends.
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) throw failure("lock", errno);
  throw error{
      errc::invalid_job,
      fmt::format("the state in {} is in use by another run, or is being read by a user who cannot "
                  "write it; stop that, or give this job a state folder of its own",
                  path_.string())};
}

void store_folder::read_marker() {
  // Measured before the marker is sought, because a run beside us grows it only after marking.
  std::error_code missing;
  const std::uintmax_t data_bytes = fs::file_size(data_file(), missing);
  const descriptor marker = open_path(path_ / marker_name, O_RDONLY);
  if (!marker) {
    if (errno != ENOENT) throw failure("read", errno);
    // The first write leaves two meta pages and one leaf. Anything more is somebody's data.
    if (!missing && data_bytes > 3 * static_cast<std::uintmax_t>(::sysconf(_SC_PAGESIZE))) {
      throw damaged(fmt::format("its file '{}' is missing", marker_name));
    }
    return;
  }
  std::array<char, 64> buffer{};
  const ssize_t size = ::read(marker.get(), buffer.data(), buffer.size());
  if (size < 0) throw failure("read", errno);
  const std::string_view text{buffer.data(), static_cast<std::size_t>(size)};
  std::uint32_t version = 0;
  if (text.starts_with(marker_prefix)) {
    std::from_chars(text.data() + marker_prefix.size(), text.data() + text.size(), version);
  }
  if (version > format_version) {
    throw error{errc::damaged_state,
                fmt::format("the state in {} has format version {}, but this weir reads up to {}; "
                            "use a newer weir",
                            path_.string(), version, format_version)};
  }
  if (version == 0 || text != fmt::format("{}{}\n", marker_prefix, version)) {
    throw damaged(fmt::format("its file '{}' names no format version", marker_name));
  }
  version_ = version;
}

void store_folder::discard_unfinished_creation() const {
  if (::unlink(data_file().c_str()) != 0 && errno != ENOENT) throw failure("create", errno);
}

void store_folder::reserve_reader_table() const {
  // LMDB writes this file through a map, which on a full disk would raise SIGBUS.
  const descriptor table = open_path(path_ / reader_table_name, O_RDWR | O_CREAT);
  if (!table) throw failure("open", errno);
  if (const int code = ::posix_fallocate(table.get(), 0, reader_table_bytes); code != 0) {
    throw failure("open", code);
  }
}

void store_folder::mark() {
  const std::string text = fmt::format("{}{}\n", marker_prefix, format_version);
  const fs::path draft = path_ / fmt::format("{}.new", marker_name);
  const descriptor marker = open_path(draft, O_WRONLY | O_CREAT | O_TRUNC);
  errno = marker ? EIO : errno; // A short write sets none.
  if (!marker || ::write(marker.get(), text.data(), text.size()) != std::ssize(text) ||
      ::fdatasync(marker.get()) != 0 ||
      ::rename(draft.c_str(), (path_ / marker_name).c_str()) != 0 || ::fsync(lock_.get()) != 0) {
    throw failure("create", errno);
  }
  const descriptor parent = open_path(path_ / "..", O_RDONLY | O_DIRECTORY);
  if (parent && ::fsync(parent.get()) != 0) throw failure("create", errno);
  version_ = format_version;
}

std::uint64_t store_folder::capacity() const {
  std::error_code failed;
  const fs::space_info space = fs::space(path_, failed);
  return failed ? 0 : space.capacity;
}

error store_folder::damaged(std::string_view finding) const {
  return {errc::damaged_state,
          fmt::format("the state in {} is damaged: {}; restore the folder from a copy, or remove "
                      "it and the job's output to start again",
                      path_.string(), finding)};
}

error store_folder::failure(std::string_view action, int code) const {
  if (code == MDB_CORRUPTED || code == MDB_PAGE_NOTFOUND || code == MDB_INVALID) {
    return damaged(mdb_strerror(code));
  }
  // LMDB reports the short write of a full disk as EIO.
  constexpr std::uintmax_t nearly_nothing = 1 << 20;
  std::error_code unknown;
  if (code == ENOSPC || code == EDQUOT ||
      (code == EIO && fs::space(path_, unknown).available < nearly_nothing)) {
    return {errc::disk_full,
            fmt::format("cannot {} the state in {}: the disk is full; earlier checkpoints are "
                        "intact, so free some space and run the job again",
                        action, path_.string())};
  }
  return {errc::io,
          fmt::format("cannot {} the state in {}: {}", action, path_.string(),
                      code > 0 ? std::generic_category().message(code) : mdb_strerror(code))};
}

} // namespace weir::lmdb
