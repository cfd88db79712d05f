#pragma once

#include <weir/actors/plan/plan.hpp>
#include <weir/serialization/text/time_text.hpp>

namespace weir {

/// How the sources behind a column write it, if it holds their times.
using time_format_lookup = std::function<std::vector<time_format>(const std::string& column)>;

/// Adds a sink for `from`: for all its columns, or for those named, in that order.
void add_sink(plan& job, const std::string& name, stream_id from, sink_spec spec,
              const std::vector<std::string>& columns = {},
              const time_format_lookup& formats_of = {});

} // namespace weir
