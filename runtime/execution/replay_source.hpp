#pragma once

#include <weir/actors/tasks/source_state.hpp>

namespace weir {

bool is_rereadable(const source_connector& source);

/// Why the rows that `stored` has counted cannot be read again, as far as is known without reading.
std::optional<std::string> obstacle_to_replay(const source_connector& source,
                                              const connector_context& context,
                                              const source_state& stored);

/// A source for a run with `once` that yields those rows, and ends at the stored watermark.
source_spec replay_of(source_spec source, source_state stored);

} // namespace weir
