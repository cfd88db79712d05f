#include <weir/actors/operators/windows/row_groups.hpp>

#include <weir/state/runs/prefetch.hpp>

#include <algorithm>
#include <bit>

namespace weir {

[[gnu::flatten]] std::span<const row_groups::group> row_groups::by_pane(const batch& rows,
                                                                        const window_grid& grid) {
  gather(rows, [&grid](const record& each) { return grid.windows_at(each.time); });
  return groups_;
}

[[gnu::flatten]] std::span<const row_groups::group> row_groups::as_they_came(const batch& rows) {
  gather(rows, [](const record& /*each*/) { return window_range{0, 0}; });
  return groups_;
}

std::span<const row_groups::group> row_groups::by_key(const batch& rows, duration gap) {
  const auto earlier = [](const record* one, const record* other) {
    return one->time < other->time;
  };
  as_they_came(rows);
  for (const tally& each : tallies_) {
    if (each.rows < 2) continue;
    const auto end = members_.begin() + each.next_place;
    const auto begin = end - each.rows;
    std::iter_swap(begin, std::min_element(begin, end, earlier));
    std::iter_swap(end - 1, std::max_element(begin + 1, end, earlier));
    if (end[-1]->time > shifted((*begin)->time, gap)) std::sort(begin + 1, end - 1, earlier);
  }
  return groups_;
}

template <class WindowsOf>
void row_groups::gather(const batch& rows, WindowsOf windows_of) {
  const std::size_t count = rows.records.size();
  keys_.clear();
  tallies_.clear();
  slots_.assign(std::bit_ceil(count * 4), 0);
  tally_of_row_.resize(count);
  for (std::size_t index = 0; index < count; ++index) {
    // Another core wrote these bytes.
    constexpr std::size_t ahead = 16;
    if (index + ahead < count) prefetch_line(rows.records[index + ahead].data);
    const record& row = rows.records[index];
    const auto [first, last] = windows_of(row);
    tally_of_row_[index] =
        first > last ? 0 : tally_for(row, static_cast<std::uint32_t>(first), last);
  }

  key_ends_.assign(1, 0);
  for (const tally& each : tallies_) {
    write_key(each.first_row->row(), key_, row_writer{keys_});
    key_ends_.push_back(keys_.size());
  }
  members_.resize(count);
  groups_.clear();
  std::uint32_t place = 0;
  for (std::size_t index = 0; index < tallies_.size(); ++index) {
    tally& each = tallies_[index];
    const std::string_view key{keys_.data() + key_ends_[index],
                               keys_.data() + key_ends_[index + 1]};
    groups_.push_back(
        {{each.hash, key}, windows_of(*each.first_row), {members_.data() + place, each.rows}});
    each.next_place = std::exchange(place, place + each.rows);
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (const std::uint32_t number = tally_of_row_[index]; number != 0) {
      members_[tallies_[number - 1].next_place++] = &rows.records[index];
    }
  }
}

[[gnu::always_inline]] inline std::uint32_t
row_groups::tally_for(const record& row, std::uint32_t first_window, std::int64_t last_window) {
  constexpr std::uint64_t spread = 0x9e3779b97f4a7c15;
  const std::uint64_t mixed = (row.hash + static_cast<std::uint64_t>(last_window)) * spread;
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = mixed >> 32 & mask;
  // Equal hashes agree on whether a lone part is null.
  const std::string_view first_part = key_.empty() ? "" : row.row()[key_.front()].bytes;
  for (; slots_[slot] != 0; slot = (slot + 1) & mask) {
    tally& known = tallies_[slots_[slot] - 1];
    if (known.hash == row.hash && known.last_window == last_window &&
        known.first_window == first_window && equal_short(first_part, known.first_part) &&
        (key_.size() < 2 || same_key(row.row(), key_, known.first_row->row(), key_))) {
      ++known.rows;
      return slots_[slot];
    }
  }
  tallies_.push_back({&row, first_part, last_window, first_window, row.hash, 1});
  return slots_[slot] = static_cast<std::uint32_t>(tallies_.size());
}

} // namespace weir
