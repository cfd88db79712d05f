#pragma once

#include <weir/state/runs/run_block.hpp>

#include <optional>
#include <span>
#include <vector>

namespace weir {

/// Sorted entries in immutable blocks. Reading from the front lets go of each block in turn; a
/// copy shares the blocks and keeps its own place.
class sorted_run {
public:
  void append(run_block next);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t byte_size() const { return byte_size_; }
  [[nodiscard]] std::span<const run_block> blocks() const {
    return std::span{blocks_}.subspan(first_block_);
  }

  /// How many entries of the first block have been read.
  [[nodiscard]] std::size_t place() const { return place_; }

  [[nodiscard]] std::uint64_t front_order() const { return front_order_; }
  [[nodiscard]] run_entry front() const { return blocks_[first_block_][place_]; }

  /// Stays within the first block, or goes to its very end.
  void pop_front(std::size_t count = 1) {
    size_ -= count;
    place_ += count;
    if (place_ == blocks_[first_block_].size()) drop_first_block();
    if (size_ > 0) front_order_ = blocks_[first_block_].order_at(place_);
  }

  /// These two are for a run of evenly spread orders that has not been read from. The blocks start
  /// with the first that reaches `order`.
  [[nodiscard]] std::span<const run_block> blocks_from(std::uint64_t order) const {
    // The guess is a block or two off, where bisecting would look at ten.
    std::size_t index = (order >> 32) * blocks_.size() >> 32;
    while (index > 0 && blocks_[index - 1].last_order() >= order) --index;
    while (index < blocks_.size() && blocks_[index].last_order() < order) ++index;
    return std::span{blocks_}.subspan(index);
  }

  [[nodiscard]] std::optional<run_entry> find(std::uint64_t order, std::string_view key) const;

private:
  void drop_first_block();

  std::vector<run_block> blocks_;
  std::size_t first_block_ = 0;
  std::size_t place_ = 0;
  std::size_t size_ = 0;
  std::size_t byte_size_ = 0;
  std::uint64_t front_order_ = 0;
};

/// Compares the fronts of two runs that are not empty.
inline std::strong_ordering compare_fronts(const sorted_run& one, const sorted_run& other) {
  const std::strong_ordering by_order = one.front_order() <=> other.front_order();
  return std::is_neq(by_order) ? by_order : one.front().key <=> other.front().key;
}

/// How runs are written.
struct run_format {
  block_manager* manager = nullptr;
  std::size_t block_bytes = 0;
  std::size_t filter_bits = 0;

  /// How much a long task does before it lets the manager spill.
  [[nodiscard]] std::size_t slice_bytes() const;
};

class run_writer {
public:
  explicit run_writer(const run_format& format) : format_{format} {}

  /// Entries and blocks must come in order.
  void add(const run_entry& entry) {
    open_.add(entry);
    if (open_.byte_size() >= format_.block_bytes) seal();
  }

  void add(const run_block& whole);

  sorted_run finish();

private:
  void seal();

  run_format format_;
  run_block_builder open_;
  sorted_run run_;
};

} // namespace weir
