#include <weir/state/keyed/entry_table.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/runs/sort_by_order.hpp>

namespace weir {
namespace {

constexpr std::size_t longest_entry = std::size_t{256} << 20;

/// How many entries ahead a pass over the table fetches.
constexpr std::size_t look_ahead = 16;

std::size_t footprint(std::size_t key_size, std::size_t capacity) {
  return (sizeof(entry_table::entry) + key_size + capacity + 7) / 8 * 8;
}

void check_entry_size(std::size_t key_size, std::size_t value_size) {
  if (key_size + value_size <= longest_entry) return;
  throw error{errc::bad_input, "a key and its value in state exceed the limit of 256 MiB"};
}

} // namespace

void entry_table::fetch(slot taken) const {
  const char* start = reinterpret_cast<const char*>(&at(taken));
  prefetch_line(start);
  prefetch_line(start + 63);
}

bool entry_table::prefetch_entry(const state_key& key) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t index = key.tag() & mask; slots_[index] != 0; index = (index + 1) & mask) {
    if (slots_[index] >> 32 != key.tag()) continue;
    fetch(slots_[index]);
    return true;
  }
  return false;
}

entry_table::slot& entry_table::insert(slot& free, const state_key& key, std::size_t value_size) {
  check_entry_size(key.bytes().size(), value_size);
  const entry model{.hash = key.hash(), .value_size = static_cast<std::uint32_t>(value_size)};
  const slot taken = free = allocate(key.tag(), model, key.bytes(), value_size);
  if (++size_ * 8 <= slots_.size() * 5) return free;
  fill_slots({slots_.begin(), slots_.end()}, slots_.size() * 2);
  return slot_equal_to(taken);
}

entry_table::entry& entry_table::change(slot& taken, std::size_t value_size) {
  entry* changed = &at(taken);
  if (value_size > changed->capacity) [[unlikely]] {
    const slot outgrown = taken;
    const entry& old = *changed;
    check_entry_size(old.key_size, value_size);
    const std::size_t capacity = std::max(value_size, std::size_t{old.capacity} * 3 / 2);
    taken = allocate(static_cast<std::uint32_t>(taken >> 32), old, old.key(), capacity);
    changed = &at(taken);
    changed->dirty = 0;
    old.value().copy(changed->value_data(), old.value_size);
    retire(outgrown);
  }
  if (changed->dirty == 0) mark_dirty(taken);
  changed->value_size = static_cast<std::uint32_t>(value_size);
  return *changed;
}

void entry_table::remove(slot& taken) {
  retire(taken);
  --size_;
  // Later slots of the cluster move up, so that no probe stops short at the gap.
  const std::size_t mask = slots_.size() - 1;
  auto gap = static_cast<std::size_t>(&taken - slots_.begin());
  for (std::size_t index = (gap + 1) & mask; slots_[index] != 0; index = (index + 1) & mask) {
    const std::size_t home = slots_[index] >> 32 & mask;
    if (((index - home) & mask) < ((index - gap) & mask)) continue;
    slots_[gap] = slots_[index];
    gap = index;
  }
  slots_[gap] = 0;
}

void entry_table::write(run_writer& to, bool whole) {
  std::vector<slot> chosen = std::exchange(dirty_, {});
  dirty_bytes_ = 0;
  dirty_count_ = 0;
  if (!std::exchange(lists_dirty_, true) || whole) chosen = taken_slots();
  const auto less = [this](slot one, slot other) {
    if (one >> 32 != other >> 32) return one < other;
    return std::pair{at(one).hash, at(one).key()} < std::pair{at(other).hash, at(other).key()};
  };
  sort_by_order(
      chosen, [](slot each) { return each >> 32; }, less);

  for (std::size_t index = 0; index < chosen.size(); ++index) {
    if (index + look_ahead < chosen.size()) fetch(chosen[index + look_ahead]);
    entry& each = at(chosen[index]);
    if (!whole && each.dirty == 0) continue;
    const bool erased = each.erased != 0;
    if (!whole || !erased) {
      to.add({chosen[index] >> 32 << 32 | each.hash, each.key(), each.value(), erased});
    }
    each.dirty = 0;
    each.stored = 1;
    if (erased) remove(slot_equal_to(chosen[index]));
  }
}

void entry_table::reclaim() {
  added_bytes_ = 0;
  if (retired_bytes_ * 2 <= chunk_bytes_) return offer_retired();
  entry_table packed;
  packed.size_ = size_;
  std::vector<slot> moved = taken_slots();
  for (std::size_t index = 0; index < size_; ++index) {
    if (index + look_ahead < size_) fetch(moved[index + look_ahead]);
    slot& each = moved[index];
    const entry& old = at(each);
    each = packed.allocate(static_cast<std::uint32_t>(each >> 32), old, old.key(), old.value_size);
    old.value().copy(packed.at(each).value_data(), old.value_size);
    if (old.dirty != 0) packed.mark_dirty(each);
  }
  packed.fill_slots(moved, std::max(least_slots, std::bit_ceil(size_ * 2)));
  packed.added_bytes_ = 0;
  *this = std::move(packed);
}

void entry_table::offer_retired() {
  const std::vector<std::uint32_t> retired = std::exchange(newly_retired_, {});
  for (std::size_t index = 0; index < retired.size(); ++index) {
    if (index + look_ahead < retired.size()) fetch(retired[index + look_ahead]);
    entry& old = at(retired[index]);
    old.hash = std::exchange(reusable_[footprint(old.key_size, old.capacity) / 8], retired[index]);
  }
}

std::size_t entry_table::heap_bytes() const {
  if (chunks_.empty()) return 0;
  return chunk_bytes_ +
         (slots_.size() + dirty_.capacity() + (lists_dirty_ ? dirty_.size() : size_)) *
             sizeof(slot) +
         dirty_bytes_;
}

entry_table::slot entry_table::allocate(std::uint32_t tag, const entry& model, std::string_view key,
                                        std::size_t capacity) {
  const std::size_t bytes = footprint(key.size(), capacity);
  const slot taken = slot{tag} << 32 | find_room(bytes);
  added_bytes_ += bytes;
  auto* made = new (&at(taken)) entry{model};
  made->key_size = static_cast<std::uint32_t>(key.size());
  made->capacity = (bytes - sizeof(entry) - key.size()) & ((1U << 29) - 1);
  key.copy(reinterpret_cast<char*>(made + 1), key.size());
  return taken;
}

/// Returns a slot without a tag.
std::size_t entry_table::find_room(std::size_t bytes) {
  if (!lists_dirty_ && bytes / 8 < reusable_.size() && reusable_[bytes / 8] != 0) {
    std::uint32_t& first = reusable_[bytes / 8];
    const std::uint32_t reused = std::exchange(first, at(first).hash);
    if (first != 0) fetch(first);
    retired_bytes_ -= bytes;
    return reused;
  }
  constexpr std::size_t largest_chunk = (std::size_t{word_mask} + 1) * 8;
  if (bytes > open_size_ - open_used_) {
    WEIR_ASSERT(chunks_.size() < most_chunks);
    // Chunks grow with the table, so that the unused end of the last is a small share of it.
    // They soon become huge pages, since the misses of a table this large are mostly in the TLB.
    open_size_ = std::max(bytes, chunk_bytes_ >= 2 * largest_chunk
                                     ? largest_chunk
                                     : std::max(chunk_bytes_ / 64 * 8, std::size_t{256}));
    open_used_ = 0;
    chunks_.emplace_back(open_size_ / 8);
    chunk_bytes_ += open_size_;
  }
  const std::size_t address = (chunks_.size() - 1) << word_bits | open_used_ / 8;
  open_used_ += bytes;
  return address + 1;
}

void entry_table::mark_dirty(slot taken) {
  entry& changed = at(taken);
  changed.dirty = 1;
  ++dirty_count_;
  dirty_bytes_ += footprint(changed.key_size, changed.capacity);
  if (!lists_dirty_) return;
  dirty_.push_back(taken);
  if (dirty_.size() * 2 <= size_) return;
  dirty_ = std::vector<slot>{};
  lists_dirty_ = false;
}

void entry_table::retire(slot taken) {
  entry& old = at(taken);
  const std::size_t bytes = footprint(old.key_size, old.capacity);
  retired_bytes_ += bytes;
  if (old.dirty != 0) dirty_bytes_ -= bytes;
  dirty_count_ -= old.dirty;
  old.dirty = 0;
  if (bytes / 8 < reusable_.size()) newly_retired_.push_back(static_cast<std::uint32_t>(taken));
}

entry_table::slot& entry_table::slot_equal_to(slot taken) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t index = taken >> 32 & mask;
  while (slots_[index] != taken) index = (index + 1) & mask;
  return slots_[index];
}

void entry_table::fill_slots(std::span<const slot> from, std::size_t slots) {
  large_array<slot> filled{slots};
  for (const slot each : from) {
    if (each == 0) continue;
    std::size_t index = each >> 32 & (slots - 1);
    while (filled[index] != 0) index = (index + 1) & (slots - 1);
    filled[index] = each;
  }
  slots_ = std::move(filled);
}

std::vector<entry_table::slot> entry_table::taken_slots() const {
  std::vector<slot> taken(size_);
  std::remove_copy(slots_.begin(), slots_.end(), taken.begin(), slot{0});
  return taken;
}

} // namespace weir
