// The owner of claim N keeps changing the object `lease-N`. A standby times those changes on its
// own clock, so no two machines need agree on the time.

#include <weir/state/stores/objects/object_mirror.hpp>

#include <weir/state/stores/objects/object_medium.hpp>

#include <algorithm>
#include <utility>

namespace weir {
namespace {

constexpr std::string_view released_lease = "released";

class object_mirror final : public checkpoint_mirror {
public:
  object_mirror(object_store_opener open, bool reaches_workers, std::shared_ptr<mirror_claim> claim)
      : open_{std::move(open)}, reaches_workers_{reaches_workers}, claim_{std::move(claim)} {}

  [[nodiscard]] std::unique_ptr<mirror_medium> open() const override {
    return make_object_medium(open_(), claim_ ? claim_ : std::make_shared<mirror_claim>());
  }

  [[nodiscard]] std::unique_ptr<mirror_lease> open_lease() const override;
  [[nodiscard]] bool reaches_workers() const override { return reaches_workers_; }

private:
  object_store_opener open_;
  bool reaches_workers_;

  /// Null if each medium has its own.
  std::shared_ptr<mirror_claim> claim_;
};

class object_lease final : public mirror_lease {
public:
  object_lease(const object_store_opener& open, bool reaches_workers)
      : objects_{open()}, mirror_{std::make_shared<object_mirror>(open, reaches_workers, claim_)} {}

  [[nodiscard]] std::shared_ptr<const checkpoint_mirror> mirror() const override { return mirror_; }
  [[nodiscard]] bool claimed() const override { return claim_->number() != 0; }

  bool seek(duration now, duration term) override {
    sighting found{.claim = newest_claim(*objects_), .at = now};
    found.lease = objects_->get(numbered_object("lease", found.claim));
    const std::optional<sighting> before = std::exchange(seen_, found);
    if (!before || before->claim != found.claim) return false;
    if (before->lease == found.lease) {
      // A long time between looks may have been an outage, in which the leader could not write.
      seen_->quiet = before->quiet + std::min(now - before->at, term / 4);
      if (seen_->quiet < term) return false;
    } else if (found.lease != released_lease) {
      return false;
    }
    // One that has just resigned never sees the release happen, and so lets the others go first.
    return claim_->take_after(*objects_, found.claim);
  }

  bool renew() override {
    if (!claim_->holds(*objects_)) return false;
    objects_->put(numbered_object("lease", claim_->number()), std::to_string(++renewals_));
    return true;
  }

  void release() override {
    if (claimed() && claim_->holds(*objects_))
      objects_->put(numbered_object("lease", claim_->number()), released_lease);
  }

private:
  struct sighting {
    std::uint64_t claim = 0;
    std::optional<std::string> lease;
    duration at{0};

    /// For how long it has been seen not to change.
    duration quiet{0};
  };

  std::unique_ptr<object_store> objects_;
  std::shared_ptr<mirror_claim> claim_ = std::make_shared<mirror_claim>();
  std::shared_ptr<const checkpoint_mirror> mirror_;
  std::optional<sighting> seen_;
  std::uint64_t renewals_ = 0;
};

std::unique_ptr<mirror_lease> object_mirror::open_lease() const {
  return std::make_unique<object_lease>(open_, reaches_workers_);
}

} // namespace

std::shared_ptr<const checkpoint_mirror> make_object_mirror(object_store_opener open,
                                                            bool reaches_workers) {
  return std::make_shared<object_mirror>(std::move(open), reaches_workers, nullptr);
}

} // namespace weir
