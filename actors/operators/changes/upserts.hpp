#pragma once

#include <weir/actors/operators/idle_timer.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Makes a table with this primary key of any stream. Nulls in it equal each other.
///
/// An event replaces its key's row, or deletes it if its column `deleted` is true. The changes to a
/// view are gathered until a barrier, and each key whose row then differs gets one upsert or one
/// deletion. Of several rows with one key the oldest is shown, and the next when that one leaves.
stream_id add_upserts(plan& job, const std::string& name, stream_id from, const key_columns& key,
                      std::optional<std::size_t> deleted = std::nullopt,
                      publishing when = publishing::at_barriers);

/// Every upsert as an event, with a last boolean column `deleted`.
stream_id add_versions(plan& job, const std::string& name, stream_id from);

} // namespace weir
