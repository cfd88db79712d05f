#pragma once

#include <weir/state/blocks/block_manager.hpp>

#include <utility>

namespace weir {

/// What one structure has charged to its task's budget. Several structures share a manager.
class heap_share {
public:
  explicit heap_share(block_manager& manager) : manager_{&manager} {}
  ~heap_share() { set(0); }
  heap_share(const heap_share&) = delete;
  heap_share& operator=(const heap_share&) = delete;

  void set(std::size_t bytes) {
    manager_->charge(static_cast<std::ptrdiff_t>(bytes - std::exchange(bytes_, bytes)));
  }

  /// Charges cannot be spilled, so they leave a third of the budget to blocks. A structure with
  /// little to give back keeps it, or it would write a run of a few entries at every step.
  [[nodiscard]] bool must_shrink() const {
    const std::size_t budget = manager_->budget();
    return manager_->charged_bytes() > budget / 3 * 2 && bytes_ > budget / 16;
  }

private:
  block_manager* manager_;
  std::size_t bytes_ = 0;
};

} // namespace weir
