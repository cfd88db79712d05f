#pragma once

#include <weir/state/blocks/block_manager.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace weir {

/// Entries sort by `order`, then by `key`.
struct run_entry {
  std::uint64_t order = 0;
  std::string_view key;
  std::string_view value;

  /// Hides the same key in older runs.
  bool erased = false;

  /// What it takes up in a block, with its order, offset and key size.
  [[nodiscard]] std::size_t stored_bytes() const { return 16 + key.size() + value.size(); }
};

/// A block of sorted entries, and a Bloom filter over their orders. The filter is stored with the
/// entries, so it spills with them and costs nothing to restore.
class run_block {
public:
  run_block() = default;

  /// Throws `damaged_state` if the block is of another kind.
  explicit run_block(held_block held);

  [[nodiscard]] const block& stored() const { return *held_; }
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::size_t byte_size() const { return held_->bytes.view.size(); }
  [[nodiscard]] std::uint64_t first_order() const { return first_order_; }
  [[nodiscard]] std::uint64_t last_order() const { return last_order_; }

  [[nodiscard]] std::uint64_t order_at(std::size_t index) const {
    return load<std::uint64_t>(bytes_at(orders_) + index * 8);
  }

  run_entry operator[](std::size_t index) const {
    const char* start = bytes_at(entries_) + load<std::uint32_t>(bytes_at(starts_) + index * 4);
    const char* end = bytes_at(entries_) + load<std::uint32_t>(bytes_at(starts_) + index * 4 + 4);
    const auto head = load<std::uint32_t>(start);
    const std::string_view key{start + 4, head >> 1};
    return {order_at(index), key, {key.data() + key.size(), end}, (head & 1) != 0};
  }

  /// `order` must be within this block's range. Fast if orders are evenly spread.
  [[nodiscard]] std::optional<run_entry> find(std::uint64_t order, std::string_view key) const;

  /// The two stages of getting ready for `find`. The second says whether it is likely to succeed.
  void prefetch_filter(std::uint64_t order) const;
  [[nodiscard]] bool prefetch_entry(std::uint64_t order) const;

private:
  [[nodiscard]] const char* bytes_at(std::uint32_t offset) const {
    return held_->bytes.view.data() + offset;
  }

  [[nodiscard]] bool may_hold(std::uint64_t order) const;
  [[nodiscard]] std::size_t guess_index(std::uint64_t order) const;

  held_block held_;
  std::uint64_t first_order_ = 0;
  std::uint64_t last_order_ = 0;
  std::uint32_t count_ = 0;
  std::uint32_t filter_words_ = 0;

  /// Where the columns start. Offsets, because the manager may move the bytes.
  std::uint32_t orders_ = 0;
  std::uint32_t starts_ = 0;
  std::uint32_t entries_ = 0;
  std::uint32_t filter_ = 0;
};

class run_block_builder {
public:
  /// Entries must come in order.
  void add(const run_entry& entry);

  [[nodiscard]] std::size_t byte_size() const { return entries_.size() + orders_.size() * 12; }

  /// Needs at least one entry, and starts anew.
  shared_bytes take(std::size_t filter_bits);

private:
  std::vector<std::uint64_t> orders_;
  std::vector<std::uint32_t> starts_;
  byte_buffer entries_;
};

} // namespace weir
