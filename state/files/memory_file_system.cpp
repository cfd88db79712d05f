#include <weir/state/files/memory_file_system.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <random>

namespace weir {
namespace detail {

struct memory_write {
  std::uint64_t offset = 0;
  std::string bytes;
};

static void overwrite(std::string& content, std::uint64_t offset, std::string_view bytes) {
  if (content.size() < offset) content.resize(offset);
  content.replace(offset, bytes.size(), bytes);
}

struct memory_file {
  std::uint64_t identity = 0;
  std::int64_t modified = 0;
  std::string content;
  std::string durable;
  std::vector<memory_write> unsynced;

  [[nodiscard]] file_status status() const {
    return {.size = content.size(), .identity = identity, .modified = modified};
  }

  void sync() {
    for (const memory_write& write : unsynced) overwrite(durable, write.offset, write.bytes);
    unsynced.clear();
  }

  void crash(std::mt19937_64& random) {
    if (unsynced.empty()) return;
    unsynced.resize(random() % (unsynced.size() + 1));
    if (!unsynced.empty() && random() % 2 == 0) {
      unsynced.back().bytes.resize(random() % (unsynced.back().bytes.size() + 1));
    }
    sync();
    content = durable;
  }
};

using memory_entries = std::map<std::string, std::shared_ptr<memory_file>>;

static void change_entries(memory_entries& entries, const memory_entries& change) {
  for (const auto& [name, file] : change) {
    if (file) {
      entries[name] = file;
    } else {
      entries.erase(name);
    }
  }
}

struct memory_folder {
  memory_entries entries;
  memory_entries durable;

  /// Atomic changes, oldest first. A null file removes its name.
  std::vector<memory_entries> unsynced;

  void change(memory_entries names) {
    change_entries(entries, names);
    unsynced.push_back(std::move(names));
  }

  void sync() {
    for (const memory_entries& names : unsynced) change_entries(durable, names);
    unsynced.clear();
  }

  void crash(std::mt19937_64& random) {
    unsynced.resize(random() % (unsynced.size() + 1));
    sync();
    entries = durable;
    for (const auto& entry : entries) entry.second->crash(random);
  }
};

} // namespace detail

namespace {

using detail::memory_file;
using detail::memory_folder;
using detail::overwrite;

/// One spelling for each path, in which the current folder is empty.
std::filesystem::path plain_path(const std::filesystem::path& file) {
  const std::filesystem::path normal = file.lexically_normal();
  if (normal == ".") return {};
  return normal.has_filename() ? normal : normal.parent_path();
}

error no_such_file(const std::filesystem::path& file) {
  return {errc::io, "cannot open " + file.string() + ": No such file or directory"};
}

} // namespace

struct memory_file_system::disk {
  // Recursive, so that a hook may look at the files.
  std::recursive_mutex mutex;
  std::map<path, memory_folder> folders;
  change_hook hook;
  std::optional<std::uint64_t> capacity;
  std::uint64_t crashes = 0;
  std::int64_t clock = 0;
  std::size_t open_files = 0;
  std::string input;
  bool input_closed = false;
  std::string output;

  void announce(std::string_view operation, const path& file) const {
    // A copy, because a hook may replace itself.
    if (const change_hook current = hook) current(operation, file);
  }

  memory_folder& folder_of(const path& file) {
    const auto found = folders.find(plain_path(file).parent_path());
    if (found == folders.end()) throw no_such_file(file);
    return found->second;
  }

  std::shared_ptr<memory_file> find(const path& file) {
    const auto folder = folders.find(plain_path(file).parent_path());
    if (folder == folders.end()) return nullptr;
    const auto found = folder->second.entries.find(file.filename());
    return found == folder->second.entries.end() ? nullptr : found->second;
  }

  std::shared_ptr<memory_file> new_file() {
    auto file = std::make_shared<memory_file>();
    file->modified = ++clock;
    file->identity = static_cast<std::uint64_t>(clock);
    return file;
  }

  void make_folder(path folder) {
    while (folders.try_emplace(folder).second) folder = folder.parent_path();
  }

  [[nodiscard]] std::uint64_t free_space() const {
    if (!capacity) return UINT32_MAX;
    std::uint64_t left = *capacity;
    for (const auto& folder : folders) {
      for (const auto& entry : folder.second.entries) {
        left -= std::min<std::uint64_t>(left, entry.second->content.size());
      }
    }
    return left;
  }
};

class memory_file_system::handle final : public open_file {
public:
  handle(std::shared_ptr<disk> on, std::shared_ptr<memory_file> file, path name)
      : disk_{std::move(on)}, file_{std::move(file)}, name_{std::move(name)}, crashes_{
                                                                                  disk_->crashes} {
    ++disk_->open_files;
  }
  ~handle() override {
    const std::lock_guard lock{disk_->mutex};
    --disk_->open_files;
  }
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    const auto lock = use();
    if (offset >= file_->content.size()) return 0;
    return file_->content.copy(into.data(), into.size(), offset);
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    const auto lock = use();
    disk_->announce("write", name_);
    const std::uint64_t limit = file_->content.size() + disk_->free_space();
    const std::string_view fitting = bytes.substr(0, limit - std::min(limit, offset));
    overwrite(file_->content, offset, fitting);
    file_->unsynced.push_back({offset, std::string{fitting}});
    file_->modified = ++disk_->clock;
    if (fitting.size() < bytes.size()) {
      throw error{errc::disk_full, "cannot write " + name_.string() +
                                       ": the disk is full, so free some space and run the job "
                                       "again to resume"};
    }
  }

  void sync() override {
    const auto lock = use();
    disk_->announce("sync", name_);
    file_->sync();
  }

  file_status status() override {
    const auto lock = use();
    return file_->status();
  }

private:
  std::unique_lock<std::recursive_mutex> use() {
    std::unique_lock lock{disk_->mutex};
    if (crashes_ != disk_->crashes) {
      throw error{errc::io, "cannot use " + name_.string() + ": it was opened before a crash"};
    }
    return lock;
  }

  std::shared_ptr<disk> disk_;
  std::shared_ptr<memory_file> file_;
  path name_;
  std::uint64_t crashes_;
};

class memory_file_system::standard_input final : public input_stream {
public:
  explicit standard_input(std::shared_ptr<disk> on) : disk_{std::move(on)} {}

  std::optional<std::size_t> read(std::span<char> into, duration patience) override {
    const std::lock_guard lock{disk_->mutex};
    if (disk_->input.empty() && disk_->input_closed) return std::nullopt;
    if (disk_->input.empty() && patience == wait_for_ever) {
      throw error{errc::io, "cannot wait for simulated standard input; feed or close it first"};
    }
    const std::size_t count = disk_->input.copy(into.data(), into.size());
    disk_->input.erase(0, count);
    return count;
  }

private:
  std::shared_ptr<disk> disk_;
};

memory_file_system::memory_file_system() : disk_{std::make_shared<disk>()} {
  disk_->make_folder("/");
  disk_->make_folder({});
}

void memory_file_system::put(const path& file, std::string_view content) {
  const std::lock_guard lock{disk_->mutex};
  disk_->make_folder(plain_path(file).parent_path());
  auto found = disk_->find(file);
  if (!found) {
    found = disk_->new_file();
    memory_folder& folder = disk_->folder_of(file);
    folder.change({{file.filename(), found}});
    folder.sync();
  }
  found->content = found->durable = content;
  found->unsynced.clear();
  found->modified = ++disk_->clock;
}

void memory_file_system::append(const path& file, std::string_view content) {
  const std::lock_guard lock{disk_->mutex};
  const auto found = disk_->find(file);
  put(file, (found ? found->content : std::string{}).append(content));
}

std::string memory_file_system::content(const path& file) const {
  const std::lock_guard lock{disk_->mutex};
  const auto found = disk_->find(file);
  if (!found) throw no_such_file(file);
  return found->content;
}

void memory_file_system::crash(std::uint64_t seed) {
  const std::lock_guard lock{disk_->mutex};
  std::mt19937_64 random{seed};
  for (auto& folder : disk_->folders) folder.second.crash(random);
  ++disk_->crashes;
}

void memory_file_system::before_change(change_hook hook) {
  const std::lock_guard lock{disk_->mutex};
  disk_->hook = std::move(hook);
}

void memory_file_system::set_capacity(std::optional<std::uint64_t> bytes) {
  const std::lock_guard lock{disk_->mutex};
  disk_->capacity = bytes;
}

void memory_file_system::feed_standard_input(std::string_view bytes) {
  const std::lock_guard lock{disk_->mutex};
  disk_->input += bytes;
}

void memory_file_system::close_standard_input() {
  const std::lock_guard lock{disk_->mutex};
  disk_->input_closed = true;
}

std::string memory_file_system::standard_output() const {
  const std::lock_guard lock{disk_->mutex};
  return disk_->output;
}

std::size_t memory_file_system::open_files() const {
  const std::lock_guard lock{disk_->mutex};
  return disk_->open_files;
}

std::optional<file_status> memory_file_system::status(const path& file) {
  const std::lock_guard lock{disk_->mutex};
  if (const auto found = disk_->find(file)) return found->status();
  if (disk_->folders.contains(plain_path(file))) return file_status{.kind = file_kind::folder};
  return std::nullopt;
}

std::vector<std::string> memory_file_system::list(const path& folder) {
  const std::lock_guard lock{disk_->mutex};
  const path wanted = plain_path(folder);
  std::vector<std::string> names;
  for (const auto& [name, other] : disk_->folders) {
    if (name == wanted) {
      for (const auto& entry : other.entries) names.push_back(entry.first);
    } else if (name.parent_path() == wanted) {
      names.push_back(name.filename());
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::unique_ptr<open_file> memory_file_system::open(const path& file, open_mode mode) {
  const std::lock_guard lock{disk_->mutex};
  auto found = disk_->find(file);
  if (!found && mode == open_mode::read) return nullptr;
  if (found && mode == open_mode::create) {
    throw error{errc::io, "cannot write " + file.string() + ": File exists"};
  }
  if (!found) {
    disk_->announce("create", file);
    found = disk_->new_file();
    disk_->folder_of(file).change({{file.filename(), found}});
  }
  return std::make_unique<handle>(disk_, std::move(found), file);
}

void memory_file_system::make_folder(const path& folder) {
  const std::lock_guard lock{disk_->mutex};
  if (disk_->folders.contains(plain_path(folder))) return;
  disk_->announce("make_folder", folder);
  disk_->make_folder(plain_path(folder));
}

void memory_file_system::rename(const path& from, const path& to) {
  const std::lock_guard lock{disk_->mutex};
  disk_->announce("rename", from);
  const auto file = disk_->find(from);
  if (!file) throw no_such_file(from);
  memory_folder& origin = disk_->folder_of(from);
  memory_folder& target = disk_->folder_of(to);
  if (&origin == &target) return origin.change({{to.filename(), file}, {from.filename(), nullptr}});
  target.change({{to.filename(), file}});
  origin.change({{from.filename(), nullptr}});
}

void memory_file_system::remove(const path& file) {
  const std::lock_guard lock{disk_->mutex};
  if (!disk_->find(file)) return;
  disk_->announce("remove", file);
  disk_->folder_of(file).change({{file.filename(), nullptr}});
}

void memory_file_system::sync_folder(const path& folder) {
  const std::lock_guard lock{disk_->mutex};
  disk_->announce("sync_folder", folder);
  disk_->folder_of(folder / "any").sync();
}

std::unique_ptr<input_stream> memory_file_system::open_stream(const path& file) {
  if (file != "-") throw no_such_file(file);
  return std::make_unique<standard_input>(disk_);
}

void memory_file_system::write_standard_output(std::string_view bytes) {
  const std::lock_guard lock{disk_->mutex};
  disk_->output += bytes;
}

} // namespace weir
