#pragma once

#include <weir/runtime/logical/node.hpp>

// What may feed what. Each rule throws `invalid_job`, in words for the author of the job; `reader`
// is the kind of node that has the rule, such as `window`.

namespace weir::logical {

[[noreturn]] void refuse_input(const std::string& reason);

/// `'NAME'`, or words that stand for a stream without one.
std::string mention_of(const relation& rows);

/// State is freed by the watermark, so no row may come behind it.
void require_on_time(const relation& rows, std::string_view reader);

/// Rows that are on time and never taken back.
void require_events(const relation& rows, std::string_view reader);

void require_event_time(const relation& rows, std::string_view reader);

/// Equal values must have equal keys, or they would never meet.
void require_matching_keys(const relation& left, const key_columns& left_key, const relation& right,
                           const key_columns& right_key);

/// For columns that are found by name.
void require_distinct_names(const schema& columns);

/// Whether `name` is no column of a changelog, but what a sink calls the marks of its changes.
bool names_mark(const relation& rows, std::string_view name);

} // namespace weir::logical
