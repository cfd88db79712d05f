#pragma once

#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Adds the stage `SINK/key` behind a view, after which a key has at most one row at a time.
///
/// When a row moves between instances of a join, its `+` can overtake the `-` of the row that it
/// replaces, and with unaligned barriers even reach an earlier checkpoint. The `-` would then
/// delete the new row. So a `+` waits here until its key is free.
stream_id add_view_key_stage(plan& job, const std::string& sink, stream_id from,
                             const key_columns& key);

} // namespace weir
