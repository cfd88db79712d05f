#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/state/keyed/heap_share.hpp>

#include <deque>

namespace weir {

/// A queue of rows that no snapshot needs. It keeps large batches as they are, and beyond the
/// memory budget turns them into blocks. It needs `compact` just as a `keyed_store` does.
class batch_list {
public:
  explicit batch_list(operator_context& context) : context_{&context}, share_{context.blocks()} {}

  void push(batch rows);

  /// Returns how many times `pop` must be called for all that has been pushed.
  std::size_t close();
  batch pop();

  bool compact();

private:
  struct entry {
    batch rows;
    held_block sealed = {};
  };

  void list(batch rows);

  operator_context* context_;
  std::deque<entry> entries_;
  batch_builder open_;

  /// The last entries, which are not sealed, and their size.
  std::size_t unsealed_ = 0;
  std::size_t unsealed_bytes_ = 0;
  heap_share share_;
};

} // namespace weir
