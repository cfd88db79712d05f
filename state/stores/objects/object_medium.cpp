// Each head is an object of its own, `head-CLAIM-SERIAL`, and the one with the highest numbers
// counts, so a write that arrives late cannot turn the mirror back. A run writes its head and then
// looks for a later claim, and a run that claims then reads the head. So a commit either fails,
// and no sink acts on it, or is seen by the successor.

#include <weir/state/stores/objects/object_medium.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/row.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace weir {
namespace {

std::string object_of(std::string_view entry) {
  return fmt::format("{}{}", mirror_object_prefix, entry);
}

/// Release 1.0 reads only the object `head`, and would take a mirror without one for empty. With
/// this there, it finds a newer version.
std::string notice_to_older_releases() {
  byte_buffer row;
  row_writer{row}.integer(2);
  return lmdb::with_checksum(std::string{row.view()});
}

struct head_object {
  /// 0 where the name has none, as in mirrors of format 1.
  std::uint64_t claim = 0;
  std::uint64_t serial = 0;

  /// Empty if the mirror has no head.
  std::string name;

  bool operator==(const head_object&) const = default;
};

head_object newest_head(object_store& objects) {
  const std::string stem = object_of(mirror_head);
  head_object newest;
  for (const std::string& name : objects.list(stem)) {
    head_object found{.name = name};
    const char* next = name.data() + stem.size();
    const char* const end = name.data() + name.size();
    for (std::uint64_t* number : {&found.claim, &found.serial}) {
      if (next != end && *next == '-') next = std::from_chars(next + 1, end, *number).ptr;
    }
    if (next == end &&
        std::pair{found.claim, found.serial} >= std::pair{newest.claim, newest.serial})
      newest = std::move(found);
  }
  return newest;
}

class object_medium final : public mirror_medium {
public:
  object_medium(std::unique_ptr<object_store> objects, std::shared_ptr<mirror_claim> claim)
      : objects_{std::move(objects)}, claim_{std::move(claim)} {}

  [[nodiscard]] std::string label() const override { return objects_->label(); }

  void read(std::set<std::string> names, const entry_visitor& visit) override {
    for (const std::string& name : names) {
      if (const auto content = name == mirror_head ? read_head() : objects_->get(object_of(name)))
        visit(name, *content);
    }
  }

  std::uint64_t claim() override {
    if (claim_->number() != 0) claim_->require(*objects_);
    while (claim_->number() == 0) claim_->take_after(*objects_, newest_claim(*objects_));
    return claim_->number();
  }

  void put(const std::string& name, std::string_view bytes) override {
    try {
      objects_->put(object_of(name), bytes);
    } catch (const error& cause) {
      // A successor sweeps away the unfinished files of a folder.
      if (cause.code() == errc::io && claim_->number() != 0) claim_->require(*objects_);
      throw;
    }
  }

  void commit(std::string_view head, const entry_sizes& dropped) override {
    const std::string name = fmt::format("{}-{}-{}", mirror_head, claim_->number(), ++serial_);
    put(name, head);
    claim_->require(*objects_);
    const std::string before = std::exchange(own_head_, name);
    std::vector<std::string> unneeded;
    if (!before.empty()) unneeded.push_back(object_of(before));
    for (const auto& entry : dropped) unneeded.push_back(object_of(entry.first));
    objects_->remove_all(unneeded);
  }

  void sweep(const entry_sizes& kept) override {
    std::vector<std::string> names = objects_->list(std::string{mirror_object_prefix});
    // Only now is it known that the listing has nothing of a later run.
    claim_->require(*objects_);
    put(mirror_head, notice_to_older_releases());
    const std::string own_claim = numbered_object("claim", claim_->number());
    const std::string own_lease = numbered_object("lease", claim_->number());
    std::erase_if(names, [&](const std::string& name) {
      const std::string entry = name.substr(mirror_object_prefix.size());
      // The lease's draft, in a folder, starts with its name.
      return name == own_claim || name.starts_with(own_lease) || entry == mirror_head ||
             entry == own_head_ || kept.contains(entry);
    });
    objects_->remove_all(names);
  }

private:
  std::optional<std::string> read_head() {
    // A head is removed only once there is a later one.
    for (std::optional<head_object> missed;;) {
      head_object listed = newest_head(*objects_);
      auto content = objects_->get(listed.name.empty() ? object_of(mirror_head) : listed.name);
      if ((!content || content == notice_to_older_releases()) && missed != listed) {
        missed = std::move(listed);
        continue;
      }
      // An owner must not learn of a write that its successor has not seen.
      if (claim_->number() != 0) claim_->require(*objects_);
      return content;
    }
  }

  std::unique_ptr<object_store> objects_;
  std::shared_ptr<mirror_claim> claim_;
  std::uint64_t serial_ = 0;
  std::string own_head_;
};

} // namespace

std::unique_ptr<mirror_medium> make_object_medium(std::unique_ptr<object_store> objects,
                                                  std::shared_ptr<mirror_claim> claim) {
  return std::make_unique<object_medium>(std::move(objects), std::move(claim));
}

} // namespace weir
