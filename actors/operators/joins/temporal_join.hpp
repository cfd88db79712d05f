#pragma once

#include <weir/actors/operators/joins/join_layout.hpp>

namespace weir {

struct temporal_join_options {
  /// A right row is in force for at most this long.
  std::optional<duration> max_age;

  /// If not empty, names a last column that holds the event time of the right row that was used.
  std::string version_column;
};

/// Pairs each left row with the newest right row that has its key and is not later than it, unless
/// that row has by then been deleted, or has moved to another join key.
stream_id add_temporal_join(plan& job, const std::string& name, const join_inputs& inputs,
                            const temporal_join_options& options = {});

} // namespace weir
