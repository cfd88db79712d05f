#pragma once

// The built-in functions and operators. To add one, add an entry to the table of its family: a
// signature, as scalar_function.hpp describes it, and a function of one row, as row_kernel.hpp
// does. A signature may start with several names.

#include <weir/actors/expressions/kernels/scalar_function.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>

#include <string_view>
#include <vector>

namespace weir::library {

struct entry {
  std::string signature;
  kernel body;
};

using table = std::vector<entry>;

table arithmetic_functions();
table math_functions();
table text_functions();
table binary_functions();
table pattern_functions();
table time_functions();
table time_field_functions();
table formatting_functions();
table json_functions();
table array_functions();

/// Of two values of `type`, by one of `=`, `<>`, `<`, `<=`, `>` and `>=`.
kernel comparison_kernel(std::string_view sign, const data_type& type);

/// Of a special form other than a comparison or a cast. Nothing for any other name.
std::optional<kernel> special_kernel(std::string_view name);

/// Its arguments are a value, an array, and the constant sign of a comparison.
kernel quantified_kernel(bool all);

/// The same for `LIKE`, `~` and their variants.
kernel quantified_pattern_kernel(bool all);

inline bool is_pattern_sign(std::string_view sign) {
  if (sign.starts_with('!')) sign.remove_prefix(1);
  if (sign.ends_with('*')) sign.remove_suffix(1);
  return sign == "~" || sign == "~~";
}

/// Its arguments are the value, and the zone if `cast_needs_zone`. Without `truncates`, text that
/// is too long for a `varchar` is an error.
kernel cast_kernel(const data_type& from, const data_type& to, bool truncates);
bool cast_needs_zone(const data_type& from, const data_type& to);

/// Whether a value of `from` is, as it is, a value of `to`.
bool is_relabelling(const data_type& from, const data_type& to);

/// The argument that `zone` in a signature stands for.
struct session_zone : zone_rules {
  explicit session_zone(std::string_view name);
};

/// A zone that a call names itself.
struct named_zone : zone_rules {
  explicit named_zone(std::string_view name) : zone_rules{named(name)} {}
};

/// The sign of the step of a series: an integer, a `numeric` or an interval.
int direction_of(cell step);

/// Returns `value` if the integer type holds it.
std::int64_t checked_integer(__int128 value, column_type type);

/// What PostgreSQL's output function gives: as a cast to text, but `t` and `f` for booleans.
void append_output_text(cell value, const zone_rules& zone, byte_buffer& to);

/// `ANY` or `ALL` in three-valued logic. `holds` tests `value` against an item that is not null.
template <bool All, class Holds>
datum quantify(datum value, row_view items, Holds holds) {
  datum answer = datum::of(All);
  for (cell_reader cells = items.cells(); !cells.done();) {
    const cell item = cells.next();
    if (value.is_null() || item.is_null()) {
      answer = {};
    } else if (holds(item) != All) {
      return datum::of(!All);
    }
  }
  return answer;
}

constexpr bool is_integer(column_type type) {
  return type == column_type::int2 || type == column_type::int4 || type == column_type::integer;
}

constexpr bool is_float(column_type type) {
  return type == column_type::float4 || type == column_type::real;
}

constexpr bool is_number(column_type type) {
  return is_integer(type) || is_float(type) || type == column_type::numeric;
}

constexpr bool is_string(column_type type) {
  return type == column_type::text || type == column_type::varchar;
}

constexpr bool is_moment(column_type type) {
  return type == column_type::date || type == column_type::timestamp ||
         type == column_type::timestamptz || type == column_type::time;
}

/// The names that the tables use for arguments.
using word = std::int64_t;
using text = std::string_view;
using frame = call_frame;

} // namespace weir::library
