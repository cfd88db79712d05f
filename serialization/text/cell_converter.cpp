#include <weir/serialization/text/cell_converter.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/number_text.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/value_parser.hpp>
#include <weir/serialization/text/value_text.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// Writes a number that needs no rounding to fit `type`, and says whether it was one.
bool put_short_numeric(short_number number, const data_type& type, byte_buffer& to) {
  if (type.precision >= 0) {
    if (number.scale > type.scale) return false;
    for (; number.scale < type.scale; ++number.scale) {
      if (__builtin_mul_overflow(number.digits, 10, &number.digits)) return false;
    }
    std::int64_t limit = 1;
    for (int digit = 0; digit < std::min(type.precision, 18); ++digit) limit *= 10;
    if (number.digits >= limit || number.digits <= -limit) return false;
  }
  write_numeric(decimal::scaled(number.digits, number.scale), to);
  return true;
}

/// Whether the text starts with a day and a month in either order, as `03/04/2024` does.
bool may_swap_day_and_month(std::string_view text) {
  text = ascii_trimmed(text);
  for (int part = 0; part < 2; ++part) {
    const std::size_t digits = take_while(text, is_ascii_digit).size();
    if (digits < 1 || digits > 2) return false;
    if (!take_byte(text, '/') && !take_byte(text, '.') && !take_byte(text, '-')) return false;
  }
  return true;
}

std::string explain_boolean(std::string_view text) {
  return excerpt(text) + " is neither true nor false; if it stands for no value, list it in the "
                         "source's `null`";
}

} // namespace

std::optional<bool> spelled_boolean(std::string_view text) {
  if (text == "1.0" || text == "0.0") return text == "1.0";
  return parse_boolean(text);
}

bool is_instant_type(const data_type& type) {
  return type.is(column_type::timestamptz) || type.is(column_type::timestamp) ||
         type.is(column_type::date);
}

cell_converter::cell_converter(const time_format& times, number_format numbers)
    : format_{times}, times_{times}, local_times_{{times.unit, times.pattern}},
      iso_times_{time_format{}}, zone_{times.timezone.empty() ? zone_rules{}
                                                              : zone_rules::named(times.timezone)},
      numbers_{std::move(numbers)} {}

bool cell_converter::convert(cell value, const column& target, column_use use, bool is_event_time,
                             byte_buffer& to) {
  if (target.type.is_array) return put_nested(value, target.type, to);
  switch (target.type.id) {
  case column_type::any: return put_undeclared(value, use, to);
  case column_type::int2:
  case column_type::int4:
  case column_type::integer:
  case column_type::float4:
  case column_type::real:
  case column_type::numeric: return put_number(value, target, to);
  case column_type::date:
  case column_type::timestamp:
  case column_type::timestamptz: return put_instant(value.bytes, target.type, is_event_time, to);
  case column_type::jsonb: return put_nested(value, target.type, to);
  case column_type::boolean: {
    const std::optional<bool> truth = spelled_boolean(trimmed(value.bytes));
    if (!truth) return fail(explain_boolean(value.bytes));
    write_boolean(*truth, to);
    return true;
  }
  case column_type::time: {
    timestamp time;
    if (!times_.parse(value.bytes, time)) return fail(times_.explain(value.bytes));
    row_writer{to}.time(time);
    return true;
  }
  default: return parse_value(value.bytes, target.type, zone_, to, reason_);
  }
}

bool cell_converter::put_undeclared(cell value, column_use use, byte_buffer& to) {
  if (use.boolean && !spelled_boolean(value.bytes).has_value()) {
    return fail(explain_boolean(value.bytes));
  }
  if (use.number || use.ordered) {
    const std::optional<std::string_view> digits = number_in(value);
    if (digits && decimal::parse(*digits)) {
      value.bytes = *digits;
    } else if (timestamp time; use.number || !(times_.parse(value.bytes, time) ||
                                               iso_times_.parse(value.bytes, time))) {
      if (!digits) return false;
      return fail(excerpt(value.bytes) +
                  (use.number ? " is not a number" : " is neither a number nor a time") +
                  number_advice(value.bytes));
    }
  }
  row_writer{to}.add(value);
  return true;
}

std::optional<std::string_view> cell_converter::number_in(cell value) {
  if (value.kind == cell_kind::json) return value.bytes;
  return plain_number(value.bytes, numbers_, digits_, reason_);
}

bool cell_converter::put_number(cell value, const column& target, byte_buffer& to) {
  const column_type type = target.type.id;
  short_number number;
  const bool is_short = read_short_number(value.bytes, number) &&
                        (number.scale == 0 || value.kind == cell_kind::json || trusts_points());
  if (is_short && type == column_type::numeric && put_short_numeric(number, target.type, to)) {
    return true;
  }
  // Both operands are exact, so the one rounding is right. A zero may need its sign.
  if (is_short && type == column_type::real && number.digits != 0 &&
      std::abs(number.digits) < std::int64_t{1} << 53) {
    row_writer{to}.real(static_cast<double>(number.digits) /
                        static_cast<double>(ten_to_the[static_cast<std::size_t>(number.scale)]));
    return true;
  }
  const std::optional<std::string_view> digits = is_short ? value.bytes : number_in(value);
  if (!digits) return false;
  if (type == column_type::int2 || type == column_type::int4 || type == column_type::integer) {
    return put_integer(trimmed(*digits), value.bytes, target, to);
  }
  return parse_value(trimmed(*digits), target.type, zone_, to, reason_) ||
         fail(reason_ + number_advice(value.bytes));
}

bool cell_converter::put_integer(std::string_view digits, std::string_view text,
                                 const column& target, byte_buffer& to) {
  using enum scaled_decimal::outcome;
  const scaled_decimal number = read_decimal(digits, 0);
  if (number.status == not_a_number || number.status == truncated) {
    return fail(excerpt(text) + " is not a whole number" + number_advice(text));
  }
  const auto [least, most] = range_of(target);
  if (number.status == out_of_range || number.value < least || number.value > most) {
    return fail(
        fmt::format("{} is outside the range of its type, {} to {}", excerpt(text), least, most));
  }
  row_writer{to}.integer(number.value);
  return true;
}

bool cell_converter::put_instant(std::string_view text, const data_type& type, bool is_event_time,
                                 byte_buffer& to) {
  // PostgreSQL's reading decides, except that it knows no units and patterns. The quicker parser
  // agrees with it on ISO 8601 unless there is a zone or an offset to ignore, or digits to round.
  const bool has_zone = type.id == column_type::timestamptz;
  const bool has_offset = text.find_first_of("+-", 10) != std::string_view::npos;
  const bool is_count = format_.unit && text.find_first_of("-/:", 1) == std::string_view::npos;
  const bool is_own = !format_.pattern.empty() || is_count;
  const bool is_quick = is_count   ? is_event_time || type.id != column_type::date
                        : has_zone ? is_own || format_.timezone.empty()
                                   : is_own || !has_offset;
  timestamp time;
  if (is_quick && (has_zone ? times_ : local_times_).parse(text, time) &&
      (is_own || to_nanos(time) % 1000 == 0)) {
    if (type.id == column_type::date) {
      write_event_time(time, type.id, to);
    } else {
      write_micros(type.id, round_time(floor_div(to_nanos(time), 1000), type.precision), to);
    }
    return true;
  }
  if (may_swap_day_and_month(text) || (is_count && is_event_time))
    return fail(times_.explain(text));
  if (parse_value(text, type, zone_, to, reason_)) return true;
  return is_event_time && !times_.parse(text, time) ? fail(times_.explain(text)) : false;
}

bool cell_converter::put_nested(cell value, const data_type& type, byte_buffer& to) {
  // A null that was a whole document, and not a field without a value, is a `jsonb` too.
  if (!type.is_array && reads_json_ && (value.kind == cell_kind::text || value.bytes == "null")) {
    scratch_.clear();
    value.kind == cell_kind::text ? append_as_jsonb(value, zone_, scratch_)
                                  : scratch_.append(value.bytes);
    write_tagged(column_type::jsonb, scratch_.view(), to);
    return true;
  }
  const bool is_json = value.kind == cell_kind::json || value.bytes.starts_with('[');
  return (is_json ? parse_json_value : parse_value)(value.bytes, type, zone_, to, reason_);
}

bool cell_converter::fail(std::string reason) {
  reason_ = std::move(reason);
  return false;
}

std::pair<std::int64_t, std::int64_t> range_of(const column& integers) {
  if (integers.type.id == column_type::int2) return {INT16_MIN, INT16_MAX};
  if (integers.type.id == column_type::int4) return {INT32_MIN, INT32_MAX};
  return {integers.least, integers.most};
}

} // namespace weir
