#pragma once

#include <weir/serialization/avro/avro_schema.hpp>
#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/types/data_type.hpp>

namespace weir {

/// Appends the cells of one row as Avro values. A cell of another type is read from its text, as a
/// cast would. No digit of a decimal or integer is lost; a time is rounded down to its field's
/// unit.
class avro_writer {
public:
  explicit avro_writer(byte_buffer& to) : to_{&to} {}

  /// If the value does not fit, `reason` says why, and a part of it may have been appended.
  bool write(const avro_type& type, cell value);

  /// The field's default, or else null.
  bool write_absent(const avro_field& field);

  [[nodiscard]] const std::string& reason() const { return reason_; }

private:
  bool write_choice(const avro_type& type, cell value);
  bool write_count(const avro_type& type, cell value);
  bool write_ticks(const avro_type& type, cell value);
  bool write_decimal(const avro_type& type, cell value);
  bool write_duration(cell value);
  bool write_run(const avro_type& type, cell value);
  bool write_container(const avro_type& type, cell value);
  bool write_json(const avro_type& type, std::string_view json);
  bool write_members(const avro_type& record, std::string_view object);

  bool put_count(const avro_type& type, __int128 count, cell value);
  bool put_run(const avro_type& type, std::string_view bytes, cell value);

  /// Makes it a cell of that type, which is valid until the next call.
  bool cast(cell& value, const data_type& type);
  std::string_view text_of(cell value);
  bool refuse(cell value, std::string_view why);

  byte_buffer* to_;
  byte_buffer text_;
  byte_buffer cast_;
  std::string reason_;

  /// Unions within unions may be tried in more ways than there is time for.
  std::size_t retries_left_ = std::size_t{1} << 20U;
};

} // namespace weir
