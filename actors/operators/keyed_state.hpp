#pragma once

// Joins an operator to the structures of state/keyed.

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/state/keyed/keyed_options.hpp>

namespace weir {

inline keyed_options keyed_options_for(const operator_context& context) {
  return {.block_bytes = context.limits().block_bytes};
}

/// Keeps what this instance owns. Whoever stores rows adds a `rewrite` for `from.upgrades`.
inline keyed_restore keyed_restore_for(const operator_context& context,
                                       const restored_state& from) {
  keyed_restore rules{.snapshots = from.snapshots};
  if (from.rescaled) rules.keeps = [&context](key_hash hash) { return context.owns(hash); };
  return rules;
}

/// Does all the upkeep that is due. No view into any of the structures survives it.
template <class... State>
step compact_all(operator_context& context, State&... state) {
  while ((state.compact() || ...)) co_await context.within_budget();
}

} // namespace weir
