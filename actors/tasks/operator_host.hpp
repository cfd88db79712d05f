#pragma once

#include <weir/actors/channels/task_place.hpp>

namespace weir {

/// The actor that runs one instance of any operator. It owns credit, barriers, watermark merging
/// and the memory budget, so that the operator's logic need know none of them.
std::unique_ptr<operator_mailbox> make_operator_host(task_place place, std::size_t memory,
                                                     std::shared_ptr<const checkpoint> restored);

/// The watermark that an input of a stateful operator had reached when `stored` was taken.
timestamp stored_watermark(const snapshot& stored, std::size_t input);

/// Lowers that to `to`, unless the input has ended.
void rewind_stored_watermark(snapshot& stored, std::size_t input, timestamp to);

} // namespace weir
