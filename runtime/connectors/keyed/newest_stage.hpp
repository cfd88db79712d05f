#pragma once

#include <weir/runtime/connectors/keyed/keyed_sink.hpp>

namespace weir {

/// The columns that a sink with a key must get: those `chosen`, and the marks of a changelog.
std::vector<std::string> with_change_marks(const stream_info& from,
                                           std::vector<std::string> chosen);

/// Adds the stage `SINK/newest` behind a changelog with a primary key. It drops the changes that
/// newer ones have overtaken, which a sink could only tell within one checkpoint.
stream_id add_newest_stage(plan& job, const std::string& sink, stream_id from);

} // namespace weir
