#pragma once

#include <weir/serialization/rows/key.hpp>
#include <weir/state/row_log/numbered_chunks.hpp>

namespace weir {

/// Asks for the rows with a key hash and a time in `[from, to]`.
struct row_query {
  key_hash hash = 0;

  /// May be set during the search, if no more rows are wanted.
  bool satisfied = false;

  timestamp from;
  timestamp to;

  /// A row that is older is found with this time, which often spares reading its own.
  timestamp least_time = start_of_time;
};

/// An index fills in the first two, and the log the others.
struct row_hit {
  std::uint32_t query = 0;
  row_number number = 0;
  timestamp time = {};
  row_view row = {};
};

} // namespace weir
