#pragma once

#include <weir/serialization/wire/columns.hpp>
#include <weir/state/blocks/large_array.hpp>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

namespace weir {

/// Memory for pieces that are read at random and freed in about the order in which they were made.
/// They are cut from huge pages, each of which goes when its last piece does, on any thread.
class slab_arena {
public:
  /// `budget` is that of the task.
  explicit slab_arena(std::size_t budget)
      : fits_{budget >= 64 * huge_page_bytes}, spares_{std::make_shared<spare_slabs>(std::min(
                                                   budget / 32 / huge_page_bytes, most_spares))} {}

  /// Only a log of many rows repays huge pages: in a virtual machine, fresh ones cost more than
  /// small ones.
  word_allocator allocator(std::size_t rows) {
    return [this, large = fits_ && rows >= std::size_t{1} << 21](std::size_t words) {
      return large ? allocate(words) : std::make_shared_for_overwrite<std::uint64_t[]>(words);
    };
  }

private:
  std::shared_ptr<std::uint64_t[]> allocate(std::size_t words) {
    if (words > slab_words / 4) return std::make_shared_for_overwrite<std::uint64_t[]>(words);
    if (!slab_ || used_ + words > slab_words) {
      slab_ = {spares_->take().release(),
               [spares = spares_](slab* freed) { spares->give(std::unique_ptr<slab>{freed}); }};
      used_ = 0;
    }
    return {slab_, &(*slab_)[std::exchange(used_, used_ + words)]};
  }

  using slab = large_array<std::uint64_t>;
  static constexpr std::size_t slab_words = huge_page_bytes / sizeof(std::uint64_t);
  static constexpr std::size_t most_spares = 64;

  /// A log in its steady state frees as many slabs as it takes, though in bursts, and fresh pages
  /// are dear.
  class spare_slabs {
  public:
    explicit spare_slabs(std::size_t most) : slabs_(most) {}

    std::unique_ptr<slab> take() {
      const std::lock_guard lock{mutex_};
      for (auto& each : slabs_) {
        if (each) return std::move(each);
      }
      return std::make_unique<slab>(slab_words);
    }

    void give(std::unique_ptr<slab> freed) {
      const std::lock_guard lock{mutex_};
      for (auto& each : slabs_) {
        if (!each) std::swap(each, freed);
      }
    }

  private:
    std::mutex mutex_;
    std::vector<std::unique_ptr<slab>> slabs_;
  };

  bool fits_;
  std::shared_ptr<spare_slabs> spares_;
  std::shared_ptr<slab> slab_;
  std::size_t used_ = 0;
};

} // namespace weir
