#pragma once

#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Adds the source of a database's log, whose rows end with a `log_entry`, and behind it the stage
/// `NAME/log`. That keeps the table, and makes plain upserts of the log: it gives a key's changes
/// times in the log's order, fills in unchanged values, and deletes each row of a truncated table.
/// Its output is the stream `NAME`; the late and bad rows are ports of the source.
stream_id add_log_source(plan& job, stream_info rows, source_spec spec);

/// Has such a stage pass on the table that it restores, in place of a log that is gone.
void replay_stored_table(stage& log);

} // namespace weir
