#pragma once

#include <weir/actors/channels/task_place.hpp>

namespace weir {

/// The actor that runs one writer of a sink, or keeps the rows for the checkpoint if there is none.
std::unique_ptr<sink_mailbox> make_sink_host(const task_place& place, const checkpoint* restored);

} // namespace weir
