#pragma once

#include <weir/actors/operators/windows/aggregation.hpp>
#include <weir/actors/operators/windows/window_grid.hpp>
#include <weir/state/keyed/state_key.hpp>

#include <vector>

namespace weir {

/// Sorts a batch's rows into groups that update the same state, so that a hot key costs one
/// look-up for the whole batch. Its views last until the next batch.
class row_groups {
public:
  explicit row_groups(key_columns key) : key_{std::move(key)} {}

  struct group {
    state_key key;
    window_range windows;
    aggregation::row_list rows;
  };

  /// By key and pane. Rows that are in no window are left out.
  std::span<const group> by_pane(const batch& rows, const window_grid& grid);

  /// By key, each group in the order of arrival.
  std::span<const group> as_they_came(const batch& rows);

  /// By key, each group in the order of time. One whose times are all within `gap` of each other
  /// only has its earliest row first and its latest last, which is enough for `first_burst`.
  std::span<const group> by_key(const batch& rows, duration gap = {});

private:
  struct tally {
    const record* first_row = nullptr;

    /// The first cell of its key, which for most keys is all that a row needs comparing with.
    std::string_view first_part;

    /// The last window, and the low bits of the first, which tell the two possible panes apart.
    std::int64_t last_window = 0;
    std::uint32_t first_window = 0;

    key_hash hash = 0;
    std::uint32_t rows = 0;
    std::uint32_t next_place = 0;
  };

  template <class WindowsOf>
  void gather(const batch& rows, WindowsOf windows_of);
  std::uint32_t tally_for(const record& row, std::uint32_t first_window, std::int64_t last_window);

  key_columns key_;
  byte_buffer keys_;
  std::vector<std::size_t> key_ends_;

  /// Tallies are numbered from one, so that zero is a free slot, or a row that is left out.
  std::vector<tally> tallies_;
  std::vector<std::uint32_t> slots_;
  std::vector<std::uint32_t> tally_of_row_;

  std::vector<const record*> members_;
  std::vector<group> groups_;
};

/// The first of these rows, which are in the order of time, that are certain to share a session.
inline aggregation::row_list first_burst(aggregation::row_list rows, duration gap) {
  std::size_t count = 1;
  while (count < rows.size() && rows[count]->time <= shifted(rows[count - 1]->time, gap)) ++count;
  return rows.first(count);
}

/// Has a store fetch the entries that a loop over `items` is about to need. It asks for many at
/// once, since only fetches that are close together overlap their walks of the page table.
template <class Store, class Item>
void prefetch_ahead(Store& store, std::span<const Item> items, std::size_t index) {
  constexpr std::size_t burst = 64;
  if (index % burst != 0 || index >= items.size()) return;
  const std::span<const Item> next = items.subspan(index, std::min(burst, items.size() - index));
  for (const Item& each : next) store.prefetch(each.key);
  for (const Item& each : next) store.prefetch_value(each.key);
}

} // namespace weir
