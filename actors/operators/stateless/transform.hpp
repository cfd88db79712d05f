#pragma once

#include <weir/actors/plan/plan.hpp>

#include <functional>

namespace weir {

/// Turns a few rows into any number of others, which keep their inputs' times, ranks and counts.
using row_transform = std::function<void(std::span<const record> rows, batch_builder& out)>;

/// Sets the flag of each row that stays.
using row_predicate = std::function<void(std::span<const record> rows, std::span<char> stays)>;

row_transform project_rows(projection columns);

/// The one operator behind `map`, `filter` and `flat_map`; `type` says which. `result.name` names
/// it. Every instance gets its own copy of `transform`.
stream_id add_transform(plan& job, const std::string& type, stream_id from, stream_info result,
                        row_transform transform);

/// The rows that `keep` lets stay. An upsert that fails deletes its key. `text` gives the
/// conditions, if they are known; on a changelog, a job cannot resume with others.
stream_id add_filter(plan& job, const std::string& name, stream_id from, row_predicate keep,
                     const std::string& text = {});

/// The rows of all of `from`, with columns matched by name. Upserts merge only with others of the
/// same columns and key, into one table.
stream_id add_union(plan& job, const std::string& name, const std::vector<stream_id>& from);

/// The rows of all of `from`, whose columns are those of `result` in type and order.
stream_id add_union_all(plan& job, const std::vector<stream_id>& from, const stream_info& result);

} // namespace weir
