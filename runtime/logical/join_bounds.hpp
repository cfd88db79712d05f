#pragma once

#include <weir/runtime/logical/node.hpp>

namespace weir::logical {

/// A pair's event times have `left + lower <= right`, or else `right <= left + upper`.
struct event_time_bound {
  std::optional<duration> lower = {};
  std::optional<duration> upper = {};

  /// The join's conditions, but for the one that this bound stands for.
  std::vector<expression> other_conditions = {};
};

/// What a condition such as `bid.ts >= auction.ts` says of an inner join of inputs that only
/// append. It lets the watermark free the rows of one side.
std::optional<event_time_bound> one_sided_bound(const join& op, std::span<const relation> inputs);

} // namespace weir::logical
