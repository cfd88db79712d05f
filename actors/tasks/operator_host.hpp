#pragma once

#include <weir/actors/channels/task_place.hpp>

namespace weir {

/// The actor that runs one instance of any operator. It owns credit, barriers, watermark merging
/// and the memory budget, so that the operator's logic need know none of them.
std::unique_ptr<operator_mailbox> make_operator_host(task_place place, std::size_t memory,
                                                     std::shared_ptr<const checkpoint> restored);

/// The watermark that an input of a stateful operator had reached when `stored` was taken.
timestamp stored_watermark(const snapshot& stored, std::size_t input);

/// The least of those of all instances.
timestamp least_watermark(const stage_state& stored, std::size_t input);

/// An instance behind such an edge may hear only some senders, and its watermark is only theirs. A
/// restore deals partitions out anew, so all instances then go on from the least.
inline bool may_hear_few(const edge& input) {
  return input.route == routing::spread || input.route == routing::forward;
}

/// Lowers a stored watermark to `to`, unless the input has ended.
void rewind_stored_watermark(snapshot& stored, std::size_t input, timestamp to);

} // namespace weir
