#pragma once

#include <cstdint>
#include <string>

namespace weir {

/// What a column's cells hold when they are not null. The numbers are stored.
enum class column_type : std::uint8_t {
  any = 0, ///< Undeclared: text or JSON, as it was read.
  text = 1,
  integer = 2, ///< 64 bits, SQL's `bigint`.
  real = 3,    ///< SQL's `double precision`.
  boolean = 4, ///< The JSON literals `true` and `false`.
  time = 5,    ///< A C++ `timestamp`, in nanoseconds. SQL has no such type.
  int2 = 6,
  int4 = 7,
  float4 = 8,
  numeric = 9,
  varchar = 10,
  uuid = 11,
  bytea = 12,
  date = 13,
  timestamp = 14,
  timestamptz = 15,
  interval = 16,
  jsonb = 17,
  /// A quoted SQL literal or `NULL`, until its context gives it a type. No column has it.
  unknown = 18,
};

/// A type with its modifiers.
struct data_type {
  data_type() = default;
  data_type(column_type plain) : id{plain} {}

  /// Of an array, that of its elements.
  column_type id = column_type::any;
  /// Arrays have one dimension, and count from 1.
  bool is_array = false;
  /// The digits of a `numeric` or of a timestamp's fraction, or the characters of a `varchar`.
  /// Negative if there is no limit.
  std::int32_t precision = -1;
  std::int32_t scale = 0;

  [[nodiscard]] data_type element() const {
    data_type one = *this;
    one.is_array = false;
    return one;
  }

  [[nodiscard]] data_type array() const {
    data_type many = *this;
    many.is_array = true;
    return many;
  }

  /// Whether it is that scalar type, with any modifiers.
  [[nodiscard]] bool is(column_type plain) const { return id == plain && !is_array; }

  bool operator==(const data_type&) const = default;
};

/// As PostgreSQL spells it, such as `numeric(10,2)` or `text[]`.
std::string to_string(const data_type& type);

} // namespace weir
