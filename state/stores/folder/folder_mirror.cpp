#include <weir/state/stores/folder/folder_mirror.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/stores/objects/object_mirror.hpp>

#include <fmt/core.h>

#include <utility>

namespace weir {
namespace {

/// Ends the name of a file until it is whole.
constexpr std::string_view draft_suffix = ".draft";

class folder_objects final : public object_store {
public:
  folder_objects(std::filesystem::path folder, file_system& files)
      : folder_{std::move(folder)}, files_{files} {}

  [[nodiscard]] std::string label() const override { return folder_; }

  std::optional<std::string> get(const std::string& name) override {
    const auto file = files_.open(folder_ / name, open_mode::read);
    if (!file) {
      require_mounted();
      return std::nullopt;
    }
    std::string content(file->status().size, '\0');
    content.resize(file->read(0, content));
    return content;
  }

  void put(const std::string& name, std::string_view bytes) override {
    const std::filesystem::path draft = folder_ / (name + std::string{draft_suffix});
    files_.remove(draft);
    fill(*files_.open(draft, open_mode::create), bytes);
    files_.rename(draft, folder_ / name);
    files_.sync_folder(folder_);
  }

  bool create(const std::string& name, std::string_view bytes) override {
    require_mounted();
    files_.make_folder(folder_);
    std::unique_ptr<open_file> file;
    try {
      file = files_.open(folder_ / name, open_mode::create);
    } catch (const error&) {
      if (!files_.status(folder_ / name)) throw;
      return false;
    }
    fill(*file, bytes);
    files_.sync_folder(folder_);
    return true;
  }

  std::vector<std::string> list(const std::string& prefix) override {
    require_mounted();
    std::vector<std::string> names = files_.list(folder_);
    std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
    return names;
  }

  void remove(const std::string& name) override { files_.remove(folder_ / name); }

private:
  static void fill(open_file& file, std::string_view bytes) {
    file.write(0, bytes);
    file.sync();
  }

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

  std::filesystem::path folder_;
  file_system& files_;
};

} // namespace

std::shared_ptr<const checkpoint_mirror> make_folder_mirror(std::filesystem::path folder,
                                                            file_system& files) {
  const auto open = [folder = std::move(folder), &files] {
    return std::make_unique<folder_objects>(folder, files);
  };
  return make_object_mirror(open, false);
}

} // namespace weir
