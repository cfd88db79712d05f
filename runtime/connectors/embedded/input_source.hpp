#pragma once

#include <weir/runtime/connectors/embedded/input_queue.hpp>

namespace weir {

/// A source with a partition for each queue. The queues learn that the run has ended when the
/// connector is destroyed.
std::shared_ptr<const source_connector>
make_input_source(std::vector<std::shared_ptr<input_queue>> queues,
                  std::optional<std::size_t> time_column);

} // namespace weir
