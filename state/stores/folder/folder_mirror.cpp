#include <weir/state/stores/folder/folder_mirror.hpp>

#include <weir/serialization/base/error.hpp>

namespace weir {
namespace {

/// Other files in the folder are left alone.
constexpr std::string_view entry_prefix = "weir-mirror-";

class folder_medium final : public mirror_medium {
public:
  folder_medium(std::filesystem::path folder, file_system& files)
      : folder_{std::move(folder)}, files_{files} {}

  [[nodiscard]] std::string label() const override { return folder_; }

  void read(std::set<std::string> names, const entry_visitor& visit) override {
    for (const std::string& name : names) {
      if (const auto content = content_of(name)) visit(name, *content);
    }
  }

  void claim() override {
    files_.make_folder(folder_);
    head_ = content_of(mirror_head);
  }

  void put(const std::string& name, std::string_view bytes) override {
    files_.remove(path_of(name));
    const auto file = files_.open(path_of(name), open_mode::create);
    file->write(0, bytes);
    file->sync();
  }

  void commit(std::string_view head, const entry_sizes& kept,
              const entry_sizes& /*dropped*/) override {
    constexpr const char* next_head = "next-head";
    if (content_of(mirror_head) != head_) {
      throw error{errc::incompatible_state,
                  "another run has taken over the mirror in " + label() + "; this one stops"};
    }
    put(next_head, head);
    files_.sync_folder(folder_);
    files_.rename(path_of(next_head), path_of(mirror_head));
    files_.sync_folder(folder_);
    head_ = head;
    // Listing also finds what a crash has left.
    for (const std::string& file : files_.list(folder_)) {
      if (!file.starts_with(entry_prefix)) continue;
      const std::string name = file.substr(entry_prefix.size());
      if (name != mirror_head && !kept.contains(name)) files_.remove(folder_ / file);
    }
  }

private:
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

  /// As this run last saw it.
  std::optional<std::string> head_;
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
