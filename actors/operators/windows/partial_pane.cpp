#include <weir/actors/operators/windows/partial_pane.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <bit>

namespace weir {

void partial_pane::start_counting(entry& which, std::string_view spelled) {
  which.spelling = equal_short(view(which.key), spelled) ? which.key : append(spelled);
  which.counted = 1;
  which.has_rows = true;
}

partial_pane::entry& partial_pane::find_or_add(key_hash hash, std::string_view key) {
  std::uint32_t& slot = slot_of(hash, key);
  if (slot != 0) return entries_[slot - 1];
  entry& added = entries_.emplace_back();
  added.hash = hash;
  added.key = append(key);
  slot = static_cast<std::uint32_t>(entries_.size());
  if (entries_.size() * 4 > slots_.size()) resize_slots(entries_.size());
  return added;
}

void partial_pane::add(entry& which, aggregation& aggregate, aggregation::row_list rows) {
  const std::string_view sum = aggregate.add(view(which.accumulator), rows);
  which.has_rows = true;
  if (sum.size() > which.accumulator.size) {
    which.accumulator = append(sum);
    return;
  }
  copy_short(sum, bytes_.data() + which.accumulator.start);
  which.accumulator.size = static_cast<std::uint32_t>(sum.size());
}

std::optional<std::string_view> partial_pane::take(entry& which, aggregation& aggregate) {
  which.taken = true;
  if (!which.has_rows) return std::nullopt;
  if (which.counted == 0) return view(which.accumulator);
  return aggregate.add_count(view(which.accumulator), row_view{view(which.spelling)},
                             which.counted);
}

std::optional<std::string_view> partial_pane::take(key_hash hash, std::string_view key,
                                                   aggregation& aggregate) {
  const std::uint32_t slot = slot_of(hash, key);
  return slot == 0 ? std::nullopt : take(entries_[slot - 1], aggregate);
}

void partial_pane::clear() {
  const std::size_t had = entries_.size();
  entries_.clear();
  bytes_.clear();
  resize_slots(had);
}

std::uint32_t& partial_pane::slot_of(key_hash hash, std::string_view key) {
  std::size_t slot = home_of(hash);
  for (; slots_[slot] != 0; slot = (slot + 1) & mask_) {
    const entry& each = entries_[slots_[slot] - 1];
    if (each.hash == hash && equal_short(view(each.key), key)) break;
  }
  return slots_[slot];
}

partial_pane::piece partial_pane::append(std::string_view bytes) {
  const std::size_t start = bytes_.size();
  if (start + bytes.size() > UINT32_MAX) {
    throw error{errc::bad_input, "the accumulators of one batch of rows exceed the limit of 4 GiB"};
  }
  bytes_.append(bytes);
  return {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(bytes.size())};
}

void partial_pane::resize_slots(std::size_t entries) {
  slots_.assign(std::max(least_slots, std::bit_ceil(entries * 4)), 0);
  mask_ = slots_.size() - 1;
  for (std::uint32_t number = 1; number <= entries_.size(); ++number) {
    std::size_t slot = home_of(entries_[number - 1].hash);
    while (slots_[slot] != 0) slot = (slot + 1) & mask_;
    slots_[slot] = number;
  }
}

} // namespace weir
