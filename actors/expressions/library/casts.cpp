#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/text/value_parser.hpp>
#include <weir/serialization/text/value_text.hpp>

#include <fmt/core.h>

#include <cmath>

namespace weir::library {
namespace {

bool is_spelled(const data_type& type) {
  return !type.is_array &&
         (is_string(type.id) || type.id == column_type::any || type.id == column_type::unknown);
}

/// Converts values of one row. coercion.cpp decides which pairs of types get here.
class converter {
public:
  converter(frame& call, bool truncates)
      : call_{call}, zone_{call.arguments.size() > 1 ? call.prepared<session_zone>(1) : utc()},
        truncates_{truncates} {}

  datum convert(datum value, const data_type& from, const data_type& to) {
    if (value.is_null()) return value;
    if (to.is(column_type::any)) {
      const cell whole = call_.as_cell(value, from);
      return datum::of(whole.bytes, whole.kind);
    }
    if (from.is(column_type::any)) return from_undeclared({value.kind, value.bytes()}, to);
    if (is_spelled(to)) return to_string_type(spell(value, from), to);
    if (is_spelled(from)) return parse(value.bytes(), to, parse_value);
    if (to.is_array) return convert_array(row_view{value.bytes()}, from.element(), to.element());
    if (from.id == column_type::jsonb && to.id != from.id) return from_jsonb(value.bytes(), to);
    if (is_integer(to.id)) return datum::of(to_integer(value, from.id, to.id));
    if (is_float(to.id)) return datum::of(to_float(value, from.id, to.id));
    if (is_moment(to.id)) return datum::of(to_moment(value.word, from.id, to));
    if (to.id == column_type::numeric) return to_numeric(value, from.id, to);
    return to.id == column_type::boolean ? datum::of(value.word != 0) : value;
  }

private:
  static const zone_rules& utc() {
    static const zone_rules zone;
    return zone;
  }

  text spell(datum value, const data_type& from) {
    if (is_spelled(from)) return value.bytes();
    append_sql_text(call_.as_cell(value, from), zone_, call_.start());
    return call_.keep();
  }

  datum to_string_type(text value, const data_type& to) {
    if (to.precision < 0) return datum::of(value);
    return truncates_ ? datum::of(first_characters(value, static_cast<std::size_t>(to.precision)))
                      : parse(value, to, parse_value);
  }

  datum parse(text value, const data_type& to, decltype(&parse_value) read) {
    std::string reason;
    if (!read(value, to, zone_, call_.start(), reason)) fail_row(reason);
    return read_datum(row_view{call_.keep()}[0], to);
  }

  datum from_undeclared(cell value, const data_type& to) {
    if (value.kind == cell_kind::json && to.is_array)
      return parse(value.bytes, to, parse_json_value);
    if (value.is_textual()) return convert(datum::of(value.bytes), column_type::text, to);
    append_sql_text(value, zone_, call_.start());
    return convert(datum::of(call_.keep()), column_type::text, to);
  }

  datum convert_array(row_view items, const data_type& from, const data_type& to) {
    thread_local byte_buffer converted;
    converted.clear();
    for (cell_reader cells = items.cells(); !cells.done();)
      write_datum(convert(read_datum(cells.next(), from), from, to), to, converted);
    return datum::of(call_.memory->keep(converted.view()));
  }

  datum from_jsonb(text value, const data_type& to) {
    const jsonb_kind kind = jsonb_kind_of(value);
    if (kind != (to.id == column_type::boolean ? jsonb_kind::boolean : jsonb_kind::number)) {
      constexpr std::array names{"null", "string", "numeric", "boolean", "array", "object"};
      fail_row(fmt::format("cannot cast jsonb {} to type {}",
                           names.at(static_cast<std::size_t>(kind)), to_string(data_type{to.id})));
    }
    if (kind == jsonb_kind::boolean) return datum::of(value == "true");
    return convert(parse(value, column_type::numeric, parse_value), column_type::numeric, to);
  }

  static word to_integer(datum value, column_type from, column_type to) {
    constexpr __int128 too_large = __int128{1} << 64;
    if (is_float(from)) {
      const double whole = std::rint(value.real());
      return checked_integer(std::abs(whole) <= 0x1p63 ? static_cast<__int128>(whole) : too_large,
                             to);
    }
    if (from != column_type::numeric) return checked_integer(value.word, to);
    const decimal number = value.numeric();
    if (!number.is_finite()) {
      fail_row(fmt::format("cannot convert {} to {}", number.is_nan() ? "NaN" : "infinity",
                           to_string(data_type{to})));
    }
    const std::optional<word> whole = number.to_integer();
    return checked_integer(whole ? *whole : too_large, to);
  }

  double to_float(datum value, column_type from, column_type to) {
    const bool is_narrow = to == column_type::float4;
    if (is_integer(from))
      return is_narrow ? static_cast<float>(value.word) : static_cast<double>(value.word);
    if (from == column_type::numeric) {
      if (value.is_small_numeric() && !is_narrow) return value.numeric().to_double();
      return parse(spell(value, from), to, parse_value).real();
    }
    if (!is_narrow) return value.real();
    const auto narrow = static_cast<float>(value.real());
    if (std::isinf(narrow) && !std::isinf(value.real())) fail_row("value out of range: overflow");
    if (narrow == 0 && value.real() != 0) fail_row("value out of range: underflow");
    return narrow;
  }

  datum to_numeric(datum value, column_type from, const data_type& to) {
    const decimal number =
        is_float(from) ? decimal::from_double(value.real(), from == column_type::float4 ? 6 : 15)
                       : value.numeric();
    if (to.precision < 0) return call_.memory->keep(number);
    const std::optional<decimal> fitted = number.fitted(to.precision, to.scale);
    if (!fitted) fail_row("numeric field overflow");
    return call_.memory->keep(fitted.value());
  }

  [[nodiscard]] word to_moment(word value, column_type from, const data_type& to) const {
    using enum column_type;
    if (from == date) value = midnight_of(static_cast<std::int32_t>(value));
    if (from == time) value = floor_div(value, 1000);
    const bool was_local = from == date || from == column_type::timestamp;
    if (was_local != (to.id == date || to.id == column_type::timestamp) && is_finite_time(value))
      value = checked_time(was_local ? zone_.to_utc(value) : zone_.to_local(value));
    if (to.id == date) return date_at(value);
    if (to.id != time) return round_time(value, to.precision);
    if (__builtin_mul_overflow(value, 1000, &value)) fail_row("timestamp out of range");
    return value;
  }

  frame& call_;
  const zone_rules& zone_;
  bool truncates_;
};

template <bool Truncates>
kernel converting() {
  return total([](frame& call, present value) {
    return present{converter{call, Truncates}.convert(value, call.type_at(0), call.result_type)};
  });
}

bool cast_can_fail(const data_type& from, const data_type& to, bool truncates) {
  if (is_spelled(to) || (is_string(to.id) && from.is_array)) return to.precision >= 0 && !truncates;
  if (from.id == column_type::time) return false;
  if (to.id == column_type::date) return !is_moment(from.id);
  if (to.id == column_type::numeric) return !is_number(from.id) || to.precision >= 0;
  if (is_float(to.id)) return !is_integer(from.id) && from.id != column_type::float4;
  return from.id != column_type::boolean && !(to.id == column_type::boolean && is_integer(from.id));
}

} // namespace

session_zone::session_zone(text name) {
  const std::optional<zone_rules> zone = find_iana(name);
  zone_rules::operator=(zone ? *zone : named(name));
}

word checked_integer(__int128 value, column_type type) {
  const word most = type == column_type::int2   ? INT16_MAX
                    : type == column_type::int4 ? INT32_MAX
                                                : INT64_MAX;
  if (value > most || value < -most - 1) fail_row(to_string(data_type{type}) + " out of range");
  return static_cast<word>(value);
}

void append_output_text(cell value, const zone_rules& zone, byte_buffer& to) {
  if (value.kind == cell_kind::json && (value.bytes == "true" || value.bytes == "false"))
    return to.push_back(value.bytes.front());
  append_sql_text(value, zone, to);
}

bool is_relabelling(const data_type& from, const data_type& to) {
  if (from == to) return true;
  if (from.is_array != to.is_array || to.precision >= 0) return false;
  return from.id == to.id ||
         (is_string(to.id) && (is_string(from.id) || from.id == column_type::uuid)) ||
         (to.id == column_type::integer && is_integer(from.id)) ||
         (to.id == column_type::int4 && from.id == column_type::int2);
}

bool cast_needs_zone(const data_type& from, const data_type& to) {
  const auto is_instant = [](const data_type& type) {
    return type.id == column_type::timestamptz || type.id == column_type::time;
  };
  return is_instant(from) != is_instant(to) && to.id != column_type::any;
}

kernel cast_kernel(const data_type& from, const data_type& to, bool truncates) {
  if (is_relabelling(from, to) ||
      (is_integer(from.id) && !from.is_array && to == column_type::numeric))
    return total([](present value) { return value; });
  if (is_integer(from.id) && !from.is_array && to == column_type::real)
    return total([](word value) { return static_cast<double>(value); });
  kernel body = truncates ? converting<true>() : converting<false>();
  body.can_fail = cast_can_fail(from, to, truncates);
  return body;
}

} // namespace weir::library
