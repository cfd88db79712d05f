#pragma once

#include <weir/state/blocks/large_array.hpp>
#include <weir/state/keyed/state_key.hpp>
#include <weir/state/runs/prefetch.hpp>
#include <weir/state/runs/sorted_run.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace weir {

/// The part of a `keyed_store` that is on the heap: open addressing over entries that lie end to
/// end in chunks. An entry moves only when its value outgrows it, or in `reclaim`.
class entry_table {
public:
  /// The key follows it, and then the value.
  struct entry {
    key_hash hash;
    std::uint32_t key_size;
    std::uint32_t value_size;
    std::uint32_t capacity : 29;

    /// Changed since it was last written.
    std::uint32_t dirty : 1;
    std::uint32_t erased : 1;

    /// A run holds a value for this key.
    std::uint32_t stored : 1;

    [[nodiscard]] std::string_view key() const {
      return {reinterpret_cast<const char*>(this + 1), key_size};
    }
    [[nodiscard]] char* value_data() { return reinterpret_cast<char*>(this + 1) + key_size; }
    [[nodiscard]] std::string_view value() const { return {key().data() + key_size, value_size}; }
  };

  /// The key's tag above the entry's address in the chunks, or zero if free.
  using slot = std::uint64_t;

  entry_table() : slots_(least_slots) {}

  /// The key's slot, or the free one where it belongs. Valid until an insertion or removal.
  [[gnu::always_inline]] slot& find(const state_key& key) {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t index = key.tag() & mask;; index = (index + 1) & mask) {
      slot& each = slots_[index];
      if (each == 0) return each;
      if (each >> 32 != key.tag()) continue;
      if (const entry& found = at(each);
          found.hash == key.hash() && equal_short(found.key(), key.bytes())) {
        return each;
      }
    }
  }

  [[nodiscard]] entry& at(slot taken) const {
    const auto address = static_cast<std::uint32_t>(taken) - 1;
    return *reinterpret_cast<entry*>(chunks_[address >> word_bits].begin() + (address & word_mask));
  }

  void prefetch_slot(const state_key& key) const {
    prefetch_line(&slots_[key.tag() & (slots_.size() - 1)]);
  }

  /// Returns false if the key is certainly absent.
  [[nodiscard]] bool prefetch_entry(const state_key& key) const;

  /// Fills the free slot of `key` with a clean entry whose value is yet to be written.
  slot& insert(slot& free, const state_key& key, std::size_t value_size);

  /// Marks the entry dirty and resizes its value, keeping the start.
  entry& change(slot& taken, std::size_t value_size);

  void remove(slot& taken);

  /// Adds the dirty entries in order, which makes them clean. With `whole`, adds all that are not
  /// erased instead.
  void write(run_writer& to, bool whole);

  /// Lets new entries take the space of removed and outgrown ones, or gives it back once it is
  /// most.
  void reclaim();

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] std::size_t dirty_count() const { return dirty_count_; }

  /// The heap in use, and what `write` would add to it.
  [[nodiscard]] std::size_t heap_bytes() const;

  /// The size of the entries that have come since `reclaim`.
  [[nodiscard]] std::size_t added_bytes() const { return added_bytes_; }

  /// Its addresses are running out.
  [[nodiscard]] bool crowded() const { return chunks_.size() > most_chunks / 2; }

private:
  static constexpr std::size_t least_slots = 8;
  static constexpr unsigned word_bits = 18;
  static constexpr std::uint32_t word_mask = (1U << word_bits) - 1;
  static constexpr std::size_t most_chunks = (std::size_t{1} << (32 - word_bits)) - 1;

  /// Makes an entry like `model`, with its key and the given room, and returns its slot.
  slot allocate(std::uint32_t tag, const entry& model, std::string_view key, std::size_t capacity);
  std::size_t find_room(std::size_t bytes);
  void mark_dirty(slot taken);
  void retire(slot taken);
  void offer_retired();
  slot& slot_equal_to(slot taken);
  void fill_slots(std::span<const slot> from, std::size_t slots);
  void fetch(slot taken) const;
  [[nodiscard]] std::vector<slot> taken_slots() const;

  large_array<slot> slots_;
  std::size_t size_ = 0;

  std::vector<large_array<std::uint64_t>> chunks_;
  std::size_t open_used_ = 0;
  std::size_t open_size_ = 0;
  std::size_t chunk_bytes_ = 0;
  std::size_t retired_bytes_ = 0;
  std::size_t added_bytes_ = 0;

  /// By size in words: the slot of a small retired entry, whose `hash` is the slot of the next.
  std::array<std::uint32_t, 32> reusable_{};

  /// Views of these may be in use until `reclaim`.
  std::vector<std::uint32_t> newly_retired_;

  /// May also list retired entries, which are never dirty, so those cannot be reused. Once the list
  /// is half as long as the table, it is given up for a scan, and they can.
  std::vector<slot> dirty_;
  bool lists_dirty_ = true;
  std::size_t dirty_count_ = 0;
  std::size_t dirty_bytes_ = 0;
};

} // namespace weir
