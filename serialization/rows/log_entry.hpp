#pragma once

#include <weir/serialization/rows/row.hpp>

namespace weir {

/// What a database's log says of a change besides its row. A source puts it in the row's last
/// cells.
struct log_entry {
  static constexpr std::size_t width = 3;

  enum class action : std::uint8_t {
    upsert,
    /// The row as it was at `taken_at`, and perhaps long before.
    snapshot,
    deletion,
    /// A deletion that usually repeats the one before it.
    tombstone,
    truncation,
  };

  action what = action::upsert;
  timestamp taken_at = start_of_time;

  /// The places of the columns that keep their stored values, ascending, as integer cells.
  row_view unchanged = {};

  /// A truncation is of no key, so with a count of 0 it goes to the owners of all.
  [[nodiscard]] std::int64_t count() const {
    if (what == action::truncation) return 0;
    return what == action::deletion || what == action::tombstone ? -1 : 1;
  }

  void write(row_writer to) const {
    to.integer(static_cast<std::int64_t>(what)).time(taken_at).text(unchanged.bytes());
  }

  /// Without such cells, the row is an upsert.
  static log_entry read(cell_reader from) {
    if (from.done()) return {};
    return {static_cast<action>(from.next().integer()), from.next().time(),
            row_view{from.next().bytes}};
  }
};

} // namespace weir
