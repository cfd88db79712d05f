#pragma once

// The operator that puts upserts in order. It drops the changes that newer ones have overtaken, and
// remembers as much of each key's row as its reader needs to be told when that row leaves.

#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Turns upserts into retractions: the whole old row out, and then the new one in.
stream_id add_normalize(plan& job, const std::string& name, stream_id from);

/// `from` itself, unless it has upserts. Then it is the stage `STREAM/rows`, which all share.
stream_id as_retractions(plan& job, stream_id from);

/// Remembers nothing, for a reader that itself finds rows by their primary key.
stream_id add_newest_stage(plan& job, const std::string& name, stream_id from);

/// Passes on a deletion only if its key has a row.
stream_id add_live_keys_stage(plan& job, const std::string& name, stream_id from);

/// The first stage of a join on upserts, named `JOIN/left` or `JOIN/right`. It remembers each row's
/// join key, so that the row itself is stored only once, by the join. When a row is deleted or
/// moves, it sends a deletion with the old join key; only that and the primary key mean anything.
///
/// With `in_time_order`, changes wait for the watermark, and none is ever overtaken.
stream_id add_join_key_stage(plan& job, const stage& join, std::size_t input,
                             bool in_time_order = false);

/// Whether a change can take a row away from a join key that it does not name.
bool rows_can_move(const stream_info& changes, const key_columns& join_key);

/// Adds what gives a changelog's rows their meaning to a stage's settings.
void describe_changelog(const stream_info& changes, settings& to);

} // namespace weir
