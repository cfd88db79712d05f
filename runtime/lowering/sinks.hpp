#pragma once

#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Adds a sink for `from`: for all its columns, or for those named, in that order.
void add_sink(plan& job, const std::string& name, stream_id from, sink_spec spec,
              const std::vector<std::string>& columns = {});

} // namespace weir
