#pragma once

#include <weir/state/blocks/block.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace weir {

/// A block that an operator holds. Dropping the last copy frees it. The manager may move its bytes
/// from the heap to the store, so keep offsets into them rather than pointers.
using held_block = std::shared_ptr<const block>;

/// Keeps one task's state within its share of the memory budget. Blocks are born on the heap; near
/// the budget, the task's host sends the oldest to the store and swaps in their mapped twins.
class block_manager {
public:
  /// New blocks get `first` and the serials after it.
  block_manager(block_id first, std::size_t budget);
  ~block_manager();
  block_manager(const block_manager&) = delete;
  block_manager& operator=(const block_manager&) = delete;

  held_block seal(shared_bytes bytes);

  /// Takes a block from a restored snapshot.
  held_block adopt(const block& restored);

  /// Counts heap that is not in blocks, such as an index, against the budget. Negative gives back.
  void charge(std::ptrdiff_t bytes);

  [[nodiscard]] std::size_t budget() const;

  [[nodiscard]] std::size_t charged_bytes() const;

  /// Heap blocks and charges.
  [[nodiscard]] std::size_t heap_bytes() const;

  /// All held blocks, mapped ones too, and charges.
  [[nodiscard]] std::size_t total_bytes() const;

  /// The blocks to send to the store now: none well within the budget, or while a spill is under
  /// way.
  std::vector<block> begin_spill();

  /// Swaps in the store's answer to `begin_spill`. No view into a block may be alive.
  void finish_spill(std::span<const block> mapped);

  /// A spill is under way and the heap is over budget, so the task must wait for it.
  [[nodiscard]] bool must_wait() const;

private:
  struct ledger;

  /// Shared with the held blocks, which may outlive the manager. Only the task's thread may hold
  /// them.
  std::shared_ptr<ledger> ledger_;
};

} // namespace weir
