#pragma once

#include <weir/actors/operators/windows/aggregation.hpp>
#include <weir/serialization/rows/key.hpp>

#include <optional>
#include <vector>

namespace weir {

/// For each key, the sum of the rows that one pane has had lately. It is a plain hash table on the
/// heap, which lists its keys and is freed whole, so they need neither timers nor erasing.
class partial_pane {
public:
  /// Bytes of the pane's own buffer.
  struct piece {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  struct entry {
    key_hash hash = 0;

    /// If not, the key only has to be visited.
    bool has_rows = false;
    bool taken = false;

    piece key;

    /// Rows that have only been counted so far, and the key cells that all of them have.
    piece spelling;
    std::int64_t counted = 0;

    piece accumulator;
  };

  /// Counts a row, if rows with just these key cells are being counted.
  [[gnu::always_inline]] bool count(key_hash hash, std::string_view spelled) {
    for (std::size_t slot = home_of(hash); slots_[slot] != 0; slot = (slot + 1) & mask_) {
      entry& each = entries_[slots_[slot] - 1];
      if (each.hash != hash || each.counted == 0 || !equal_short(view(each.spelling), spelled))
        continue;
      ++each.counted;
      return true;
    }
    return false;
  }

  /// Counts the first row of an entry that has counted none.
  void start_counting(entry& which, std::string_view spelled);

  /// Entries and views last until the next change.
  entry& find_or_add(key_hash hash, std::string_view key);

  void add(entry& which, aggregation& aggregate, aggregation::row_list rows);

  /// Marks the entry as taken, and returns its sum if it has rows. That lasts as long as what
  /// `aggregate` returns.
  std::optional<std::string_view> take(entry& which, aggregation& aggregate);
  std::optional<std::string_view> take(key_hash hash, std::string_view key, aggregation& aggregate);

  /// In the order in which they came.
  [[nodiscard]] std::span<entry> entries() { return entries_; }

  [[nodiscard]] std::string_view view(piece bytes) const {
    return {bytes_.data() + bytes.start, bytes.size};
  }

  [[nodiscard]] std::size_t heap_bytes() const {
    return sizeof *this + entries_.capacity() * sizeof(entry) +
           slots_.capacity() * sizeof(std::uint32_t) + bytes_.capacity();
  }

  /// Keeps room for as many entries as it had.
  void clear();

private:
  static constexpr std::size_t least_slots = 8;

  /// An instance's keys share their top bits, and the lowest marks nulls.
  [[nodiscard]] std::size_t home_of(key_hash hash) const { return hash >> 1 & mask_; }

  std::uint32_t& slot_of(key_hash hash, std::string_view key);
  piece append(std::string_view bytes);
  void resize_slots(std::size_t entries);

  /// Entries are numbered from one, so that zero is a free slot. At most a quarter are in use.
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(least_slots);
  std::size_t mask_ = least_slots - 1;
  std::vector<entry> entries_;
  byte_buffer bytes_;
};

} // namespace weir
