// Fencing needs no locks. A run claims the mirror by creating the file with the next number, and
// its head has that number too. The head with the highest number counts. A run writes its head and
// then looks for a later claim, and a run that claims then reads the head. So a commit either
// fails, and no sink acts on it, or is seen by the successor.

#include <weir/state/stores/folder/folder_mirror.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace weir {
namespace {

/// Other files in the folder are left alone.
constexpr std::string_view entry_prefix = "weir-mirror-";

/// The highest N among the files named `weir-mirror-KIND-N`; 0 if there is none.
std::uint64_t highest_number(const std::vector<std::string>& files, std::string_view kind) {
  const std::string stem = fmt::format("{}{}-", entry_prefix, kind);
  std::uint64_t highest = 0;
  for (const std::string& file : files) {
    std::uint64_t number = 0;
    if (file.starts_with(stem))
      std::from_chars(file.data() + stem.size(), file.data() + file.size(), number);
    highest = std::max(highest, number);
  }
  return highest;
}

std::string numbered(std::string_view kind, std::uint64_t number) {
  return number == 0 ? std::string{kind} : fmt::format("{}-{}", kind, number);
}

class folder_medium final : public mirror_medium {
public:
  folder_medium(std::filesystem::path folder, file_system& files)
      : folder_{std::move(folder)}, files_{files} {}

  [[nodiscard]] std::string label() const override { return folder_; }

  void read(std::set<std::string> names, const entry_visitor& visit) override {
    require_mounted();
    for (const std::string& name : names) {
      if (const auto content = name == mirror_head ? newest_head() : content_of(name))
        visit(name, *content);
    }
  }

  void claim() override {
    require_mounted();
    files_.make_folder(folder_);
    const std::vector<std::string> files = files_.list(folder_);
    claim_ = std::max(highest_number(files, "claim"), highest_number(files, mirror_head)) + 1;
    files_.open(path_of(numbered("claim", claim_)), open_mode::create);
    files_.sync_folder(folder_);
  }

  void put(const std::string& name, std::string_view bytes) override {
    files_.remove(path_of(name));
    const auto file = files_.open(path_of(name), open_mode::create);
    file->write(0, bytes);
    file->sync();
  }

  void commit(std::string_view head, const entry_sizes& kept,
              const entry_sizes& /*dropped*/) override {
    const std::string own_head = numbered(mirror_head, claim_);
    const std::string draft = numbered("next-head", claim_);
    std::ignore = list_unless_fenced();
    put(draft, head);
    files_.sync_folder(folder_);
    try {
      files_.rename(path_of(draft), path_of(own_head));
    } catch (const error&) {
      // A successor removes the drafts that it finds.
      std::ignore = list_unless_fenced();
      throw;
    }
    files_.sync_folder(folder_);
    // This listing has no file of a later run. It also finds what a crash has left.
    for (const std::string& file : list_unless_fenced()) {
      if (!file.starts_with(entry_prefix)) continue;
      const std::string name = file.substr(entry_prefix.size());
      if (name != own_head && name != numbered("claim", claim_) && !kept.contains(name))
        files_.remove(folder_ / file);
    }
  }

private:
  /// The mount point of a share that is not mounted is an empty folder, or is not there at all.
  void require_mounted() {
    if (files_.status(folder_)) return;
    const std::filesystem::path own = folder_.has_filename() ? folder_ : folder_.parent_path();
    if (!own.has_parent_path() || !files_.list(own.parent_path()).empty()) return;
    throw error{errc::io,
                fmt::format("the mirror {0} is not there, and the folder above it is missing or "
                            "empty. Mount its disk; if this mirror is new, make its folder with "
                            "`mkdir -p {0}`",
                            folder_.string())};
  }

  std::vector<std::string> list_unless_fenced() {
    std::vector<std::string> files = files_.list(folder_);
    const std::uint64_t newest = highest_number(files, "claim");
    if (newest == claim_) return files;
    if (newest < claim_) throw error{errc::io, "the mirror in " + label() + " is gone"};
    throw error{errc::incompatible_state,
                "another run has taken over the mirror in " + label() + "; this one stops"};
  }

  std::optional<std::string> newest_head() {
    // A head is removed only once there is a later one.
    for (std::uint64_t number = 0;;) {
      const std::uint64_t listed = highest_number(files_.list(folder_), mirror_head);
      auto content = content_of(numbered(mirror_head, listed));
      if (content || std::exchange(number, listed + 1) == listed + 1) return content;
    }
  }

  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const {
    return folder_ / (std::string{entry_prefix} + name);
  }

  std::optional<std::string> content_of(const std::string& name) {
    const auto file = files_.open(path_of(name), open_mode::read);
    if (!file) return std::nullopt;
    std::string content(file->status().size, '\0');
    content.resize(file->read(0, content));
    return content;
  }

  std::filesystem::path folder_;
  file_system& files_;

  std::uint64_t claim_ = 0;
};

class mirror_in_folder final : public checkpoint_mirror {
public:
  mirror_in_folder(std::filesystem::path folder, file_system& files)
      : folder_{std::move(folder)}, files_{files} {}

  [[nodiscard]] std::unique_ptr<mirror_medium> open() const override {
    return std::make_unique<folder_medium>(folder_, files_);
  }

private:
  std::filesystem::path folder_;
  file_system& files_;
};

} // namespace

std::shared_ptr<const checkpoint_mirror> make_folder_mirror(std::filesystem::path folder,
                                                            file_system& files) {
  return std::make_shared<mirror_in_folder>(std::move(folder), files);
}

} // namespace weir
