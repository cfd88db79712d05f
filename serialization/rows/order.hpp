#pragma once

// The order of values, as PostgreSQL has it: `1.0` is `1.00`, `-0` is `0`, NaN is the greatest
// number, a day is 24 hours, and text sorts by its bytes. Both cells must be of one type, or null.

#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/types/data_type.hpp>

#include <compare>

namespace weir {

/// Null is greater than any value, and equal to itself.
std::weak_ordering compare(cell one, cell other);

struct sort_direction {
  bool descending = false;
  /// Where nulls go in the result, whatever the direction.
  bool nulls_first = false;
};

std::weak_ordering compare(cell one, cell other, sort_direction direction);

/// Appends bytes that sort, as unsigned, as `compare` does, and are equal just for equal values. No
/// key is a prefix of another, so those of several cells can be joined. They are stored.
void append_sort_key(cell value, byte_buffer& to, sort_direction direction = {});

/// Whether equal values of the type can look different, as `1.0` and `1.00` do. `write_key` then
/// gives a value that is equal to the row's, but is not the one to show.
bool has_equal_variants(const data_type& type);

} // namespace weir
