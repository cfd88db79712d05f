#pragma once

#include <weir/serialization/avro/avro_schema.hpp>
#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/rows/schema.hpp>

#include <memory>

namespace weir {

/// Writes rows as the data of a given schema, on one thread. A column goes to the field of its
/// name, and other fields get their defaults. A schema that is no record takes a single column.
class avro_encoder {
public:
  /// Throws `invalid_job` if a column has no field, or a field can have no value.
  avro_encoder(std::shared_ptr<const avro_schema> target, const schema& columns);

  /// Appends the datum. Throws `bad_input` if a value does not fit its field.
  void encode(row_view row, byte_buffer& to);

private:
  struct part {
    const avro_type* type;

    /// Its column, or else its bytes.
    std::optional<std::size_t> column;
    std::string fallback = {};
  };

  std::shared_ptr<const avro_schema> target_;
  schema columns_;
  std::vector<part> parts_;
  std::vector<cell> cells_;
};

} // namespace weir
