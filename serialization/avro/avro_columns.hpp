#pragma once

// Which Avro type stands for which type of column, in both directions.

#include <weir/serialization/avro/avro_schema.hpp>
#include <weir/serialization/rows/schema.hpp>

namespace weir {

/// The one column of a datum that is no record.
inline constexpr const char* avro_bare_column = "value";

/// `int` and `float` get the wide types, so that a column outlasts their promotion.
data_type column_type_of(const avro_type& type);

/// The fields of a record, or of all the records of a union.
schema avro_columns(const avro_type& type);

/// The type at a path such as `user.id`; null if there is none.
const avro_type* avro_type_at(const avro_type& type, std::string_view path);

/// With `_` for each character that Avro allows in no name.
std::string avro_name(std::string_view name);

/// The schema of a record with a field for each column. All may be null and default to that, so
/// that a job may gain and lose columns under any of a registry's rules. Throws `invalid_job`.
std::string avro_schema_for(const std::string& name, const schema& columns);

} // namespace weir
