#pragma once

// Values as PostgreSQL and JSON show them. cell_text.hpp has the form for files and messages.

#include <weir/serialization/calendar/zone_rules.hpp>
#include <weir/serialization/rows/row.hpp>

namespace weir {

/// What a cast to `text` gives, with a `timestamptz` in `zone`; nothing for null.
void append_sql_text(cell value, const zone_rules& zone, byte_buffer& to);

/// The part of `append_text` for tagged cells.
void append_tagged_text(cell value, byte_buffer& to);

/// What `to_jsonb` gives, as the text of a `jsonb`.
void append_as_jsonb(cell value, const zone_rules& zone, byte_buffer& to);

/// The value in a JSON file: numbers bare unless they are NaN or infinite, `jsonb` as it is, an
/// array as an array, and all else as a string of what `append_text` gives.
void append_json(cell value, byte_buffer& to);

} // namespace weir
