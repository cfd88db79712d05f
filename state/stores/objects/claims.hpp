#pragma once

// Fencing needs no locks. A run claims a mirror by creating the object with the next number, and
// owns it for as long as there is no higher one. Old claims are cleaned up, so a run that has
// stalled can create a number a second time. But only the owner of a higher claim removes one, so
// the highest is a floor that is raised before any deletion, and is read after every creation.

#include <weir/state/stores/objects/object_store.hpp>

#include <atomic>
#include <cstdint>

namespace weir {

/// Starts the name of every object of a mirror. Others beside them are left alone.
inline constexpr std::string_view mirror_object_prefix = "weir-mirror-";

/// Such as `weir-mirror-claim-3`.
std::string numbered_object(std::string_view kind, std::uint64_t number);

/// 0 if the mirror has never been claimed.
std::uint64_t newest_claim(object_store& objects);

/// One run's claim. It gets at most one number in its life. Any thread may ask about it.
class mirror_claim {
public:
  mirror_claim();

  /// 0 until it has one.
  [[nodiscard]] std::uint64_t number() const { return number_; }

  /// Whether this run now owns the mirror, as the successor of claim `predecessor`.
  bool take_after(object_store& objects, std::uint64_t predecessor);

  /// Whether no other run has taken over.
  [[nodiscard]] bool holds(object_store& objects) const;

  /// Throws `incompatible_state` unless it holds.
  void require(object_store& objects) const;

private:
  /// The claim's content, by which a run knows its own when the answer to a creation was lost.
  std::string token_;
  std::atomic<std::uint64_t> number_ = 0;
};

} // namespace weir
