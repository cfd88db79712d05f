#pragma once

#include <weir/actors/operators/aggregates/calls.hpp>
#include <weir/actors/operators/aggregates/loose_value.hpp>

namespace weir {

/// Makes keys that sort as `ORDER BY` does, are equal just for peers, and of which none is a prefix
/// of another. So a key followed by its row breaks ties by content. Each thread needs its own.
class row_order {
public:
  /// Undeclared columns sort as their `loose_value`s. With `reads_text`, so do those of text.
  /// `times` has the formats of each of the order's first columns.
  row_order(const schema& input, std::span<const sort_column> order,
            const std::vector<std::vector<time_format>>& times = {}, bool reads_text = false);

  void append_key(row_view row, byte_buffer& to) const;

  /// If those of two rows differ, they are in the order of the rows' keys. They are stored.
  [[nodiscard]] std::uint64_t prefix_of(row_view row) const;

  /// As their keys followed by the rows would compare.
  [[nodiscard]] std::strong_ordering compare(row_view one, row_view other) const;

private:
  struct part {
    sort_column by;
    std::optional<loose_reader> loose = {};
  };

  static void append_part(const part& which, cell value, byte_buffer& to);

  std::vector<part> parts_;
  mutable byte_buffer scratch_;
};

} // namespace weir
