#pragma once

#include <weir/serialization/calendar/zone_rules.hpp>
#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/types/data_type.hpp>

#include <string>

namespace weir {

/// Reads `text` as PostgreSQL reads a value of `type` and appends it to `to` as one cell. Otherwise
/// it appends nothing, sets `reason` in PostgreSQL's words and returns false. `zone` is that of a
/// `timestamptz` without an offset. Text must be UTF-8 already, and must not lie in `to`.
bool parse_value(std::string_view text, const data_type& type, const zone_rules& zone,
                 byte_buffer& to, std::string& reason);

/// The same for a JSON value: a string is read by its content, unless the type is `jsonb`; `null`
/// is null; and an array is read element by element if the type is an array.
bool parse_json_value(std::string_view json, const data_type& type, const zone_rules& zone,
                      byte_buffer& to, std::string& reason);

/// `t`, `TRUE`, `yes`, `on`, `1` and their opposites.
std::optional<bool> parse_boolean(std::string_view text);

/// At most `count` characters from the start of UTF-8 text.
std::string_view first_characters(std::string_view text, std::size_t count);

/// Append the bytes that the two forms of a `bytea` stand for, or return false.
bool decode_hex(std::string_view text, byte_buffer& to);
bool decode_escapes(std::string_view text, byte_buffer& to);

} // namespace weir
