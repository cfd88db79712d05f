#pragma once

// Avro's values as the text and JSON that every source hands to its `row_converter`.

#include <weir/serialization/avro/avro_binary.hpp>
#include <weir/serialization/avro/avro_schema.hpp>
#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/types/data_type.hpp>

namespace weir {

/// Appends the next value in the form that suits a column of type `as`, and says whether that is
/// text, JSON or, with nothing appended, null. `depth` levels enclose it. Throws `bad_input`.
cell_kind read_avro_value(const avro_type& type, const data_type& as, std::size_t depth,
                          avro_input& from, byte_buffer& to);

void skip_avro_value(const avro_type& type, std::size_t depth, avro_input& from);

/// How many of a count with this `avro_type::scale` make a second.
constexpr std::int64_t avro_ticks_per_second(int scale) {
  return scale == 3 ? 1'000 : scale == 6 ? 1'000'000 : 1'000'000'000;
}

} // namespace weir
