#include <weir/serialization/avro/avro_writer.hpp>

#include <weir/serialization/avro/avro_values.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weir {
namespace {

/// Whether the value is of the branch's own sort, rather than one that a cast could turn into it.
bool is_at_home(const avro_type& branch, cell value) {
  using enum avro_kind;
  const auto is = [&](auto... kinds) { return ((branch.kind == kinds) || ...); };
  const bool is_plain = branch.logical == avro_logical::none;
  if (value.kind == cell_kind::text) return is(string, enumeration);
  if (value.kind == cell_kind::integer) return is_plain && is(int32, int64);
  if (value.kind == cell_kind::real) return is(float64);
  if (has_tag(value, column_type::float4)) return is(float32, float64);
  if (has_tag(value, column_type::bytea)) return is_plain && is(bytes, fixed);
  if (has_tag(value, array_tag)) return is(array);
  if (value.kind != cell_kind::json) return !is_plain && !is(string);
  if (value.bytes.starts_with('{')) return is(record, map);
  if (value.bytes.starts_with('[')) return is(array);
  if (value.bytes.starts_with('t') || value.bytes.starts_with('f')) return is(boolean);
  return value.bytes.find('.') == std::string_view::npos ? is(int32, int64) : is(float64);
}

std::string unquoted_json(std::string_view string) {
  byte_buffer text;
  unquote_jsonb(string, text);
  return std::string{text.view()};
}

} // namespace

bool avro_writer::write(const avro_type& type, cell value) {
  using enum avro_kind;
  if (has_tag(value, column_type::jsonb) &&
      std::ranges::none_of(type.alternatives(), [](const avro_type* each) {
        return each->logical == avro_logical::json_text;
      }))
    return write_json(type, tagged_bytes(value));
  if (type.kind == choice) return write_choice(type, value);
  if (value.is_null() || type.kind == null) {
    reason_ = value.is_null() ? "there is no value, and its type allows no null"
                              : "its type allows only null";
    return value.is_null() && type.kind == null;
  }
  if (type.logical == avro_logical::decimal || type.logical == avro_logical::scaled_decimal)
    return write_decimal(type, value);
  switch (type.kind) {
  case boolean:
    if (!cast(value, column_type::boolean)) return false;
    to_->push_back(boolean_of(value) ? 1 : 0);
    return true;
  case int32:
  case int64: return write_count(type, value);
  case float32:
    if (!cast(value, column_type::float4)) return false;
    append_avro_fixed(float4_of(value), *to_);
    return true;
  case float64: {
    const bool is_narrow = has_tag(value, column_type::float4);
    if (!is_narrow && value.kind != cell_kind::real && !cast(value, column_type::real))
      return false;
    append_avro_fixed(is_narrow ? double{float4_of(value)} : value.real(), *to_);
    return true;
  }
  case record:
  case array:
  case map: return write_container(type, value);
  default: return write_run(type, value);
  }
}

bool avro_writer::write_absent(const avro_field& field) {
  if (!field.fallback) return write(*field.type, {});
  to_->append(*field.fallback);
  return true;
}

bool avro_writer::write_choice(const avro_type& type, cell value) {
  const std::size_t start = to_->size();
  bool has_failed = false;
  std::string first_reason;
  for (const bool at_home : {true, false}) {
    for (std::int64_t index = -1; const avro_type* branch : type.branches) {
      ++index;
      if (value.is_null() != (branch->kind == avro_kind::null)) continue;
      if (!value.is_null() && is_at_home(*branch, value) != at_home) continue;
      if (has_failed && retries_left_ == 0) break;
      retries_left_ -= has_failed ? 1 : 0;
      to_->truncate(start);
      append_avro_long(index, *to_);
      if (write(*branch, value)) return true;
      if (!std::exchange(has_failed, true)) first_reason = reason_;
    }
  }
  if (!has_failed)
    return write(avro_type{value.is_null() ? avro_kind::int32 : avro_kind::null}, value);
  reason_ = std::move(first_reason);
  return false;
}

bool avro_writer::write_count(const avro_type& type, cell value) {
  if (value.kind == cell_kind::integer) return put_count(type, value.integer(), value);
  if (type.logical == avro_logical::date) {
    if (!cast(value, column_type::date)) return false;
    if (!is_finite_date(date_of(value))) return refuse(value, "is no day that Avro has");
    return put_count(type, date_of(value), value);
  }
  if (type.logical != avro_logical::none) return write_ticks(type, value);
  if (!cast(value, column_type::numeric)) return false;
  const decimal number = numeric_of(value);
  const std::optional<std::int64_t> whole = number.is_finite() ? number.to_integer() : std::nullopt;
  if (!whole || decimal{*whole} != number) return refuse(value, "is not a whole number of 64 bits");
  return put_count(type, *whole, value);
}

bool avro_writer::write_ticks(const avro_type& type, cell value) {
  __int128 nanos = 0;
  if (type.logical == avro_logical::time) {
    if (!cast(value, column_type::interval)) return false;
    if (interval_of(value).months != 0) return refuse(value, "has months, and so no fixed length");
    nanos = interval_of(value).span() * 1000;
  } else if (value.kind == cell_kind::time) {
    nanos = to_nanos(value.time());
  } else {
    if (!has_tag(value, column_type::timestamp) && !cast(value, column_type::timestamptz))
      return false;
    if (!is_finite_time(micros_of(value))) return refuse(value, "is no time that Avro has");
    nanos = __int128{micros_of(value)} * 1000;
  }
  const std::int64_t tick = 1'000'000'000 / avro_ticks_per_second(type.scale);
  return put_count(type, nanos / tick - (nanos % tick < 0 ? 1 : 0), value);
}

bool avro_writer::write_decimal(const avro_type& type, cell value) {
  if (value.kind != cell_kind::numeric && !cast(value, column_type::numeric)) return false;
  const decimal number = numeric_of(value);
  if (!number.is_finite()) return refuse(value, "is no decimal that Avro has");
  const int precision = type.precision < 0 ? decimal::most_digits : type.precision;
  const int scale = type.logical == avro_logical::decimal ? type.scale : number.scale();
  const std::optional<decimal> fitted = number.fitted(precision, scale);
  if (!fitted || *fitted != number)
    return refuse(value, fmt::format("is no decimal({},{})", precision, scale));
  std::string bytes = avro_bytes_of(*fitted);
  if (type.kind == avro_kind::record) append_avro_long(scale, *to_);
  if (type.kind == avro_kind::fixed && bytes.size() < type.size)
    bytes.insert(0, type.size - bytes.size(), number.sign() < 0 ? '\xFF' : '\0');
  return put_run(type, bytes, value);
}

bool avro_writer::write_duration(cell value) {
  if (!cast(value, column_type::interval)) return false;
  const time_interval span = interval_of(value);
  if (span.months < 0 || span.days < 0 || span.micros < 0 || span.micros / 1000 > UINT32_MAX)
    return refuse(value, "is outside the range of a duration");
  for (const std::int64_t part :
       {std::int64_t{span.months}, std::int64_t{span.days}, span.micros / 1000})
    append_avro_fixed(static_cast<std::uint32_t>(part), *to_);
  return true;
}

bool avro_writer::write_run(const avro_type& type, cell value) {
  if (type.logical == avro_logical::duration) return write_duration(value);
  if (type.logical == avro_logical::uuid && !cast(value, column_type::uuid)) return false;
  if (type.kind != avro_kind::string && has_tag(value, column_type::bytea))
    return put_run(type, tagged_bytes(value), value);
  const std::string_view text = text_of(value);
  if (type.kind == avro_kind::enumeration) {
    const auto symbol = std::ranges::find(type.symbols, text);
    append_avro_long(symbol - type.symbols.begin(), *to_);
    return symbol != type.symbols.end() ||
           refuse(value, "is no symbol of the enum " + excerpt(type.name));
  }
  if (type.kind == avro_kind::string && !is_utf8(text)) return refuse(value, "is not UTF-8");
  if (type.kind == avro_kind::string || type.logical != avro_logical::uuid)
    return put_run(type, text, value);
  std::string digits{text};
  std::erase(digits, '-');
  return decode_hex(digits, *to_);
}

bool avro_writer::write_container(const avro_type& type, cell value) {
  const bool is_array = type.kind == avro_kind::array;
  if (is_array && has_tag(value, array_tag)) {
    std::int64_t count = 0;
    for (cell_reader each = elements_of(value).cells(); !each.done(); each.next()) ++count;
    if (count > 0) append_avro_long(count, *to_);
    for (cell_reader each = elements_of(value).cells(); !each.done();) {
      if (!write(*type.branches.front(), each.next())) return false;
    }
    to_->push_back(0);
    return true;
  }
  byte_buffer json;
  if (!value.is_textual() || parse_jsonb(value.bytes, json) ||
      !json.view().starts_with(is_array ? '[' : '{'))
    return refuse(value, is_array ? "is no array" : "is no JSON object");
  if (type.kind == avro_kind::record) return write_members(type, json.view());
  const auto count = static_cast<std::int64_t>(jsonb_size(json.view()));
  if (count > 0) append_avro_long(count, *to_);
  jsonb_item item;
  for (jsonb_reader each{json.view()}; each.next(item);) {
    if (!is_array) append_avro_bytes(unquoted_json(item.key), *to_);
    if (!write_json(*type.branches.front(), item.value)) return false;
  }
  to_->push_back(0);
  return true;
}

bool avro_writer::write_json(const avro_type& type, std::string_view json) {
  if (json == "null") return write(type, {});
  if (!json.starts_with('"')) return write(type, {cell_kind::json, json});
  const std::string text = unquoted_json(json);
  // JSON shows bytes as a `bytea` does.
  const auto holds_bytes = [](const avro_type* each) {
    return (each->kind == avro_kind::bytes || each->kind == avro_kind::fixed) &&
           each->logical == avro_logical::none;
  };
  byte_buffer bytes;
  if (text.starts_with("\\x") && std::ranges::any_of(type.alternatives(), holds_bytes) &&
      parse_value(text, column_type::bytea, {}, bytes, reason_))
    return write(type, row_view{bytes.view()}[0]);
  return write(type, {cell_kind::text, text});
}

bool avro_writer::write_members(const avro_type& record, std::string_view object) {
  std::map<std::string, std::string_view> members;
  jsonb_item item;
  for (jsonb_reader each{object}; each.next(item);)
    members.emplace(unquoted_json(item.key), item.value);
  for (const avro_field& field : record.fields) {
    const auto member = members.extract(field.name);
    if (member ? write_json(*field.type, member.mapped()) : write_absent(field)) continue;
    reason_ = fmt::format("field {}: {}", excerpt(field.name), reason_);
    return false;
  }
  return members.empty() || refuse({cell_kind::text, members.begin()->first},
                                   "is no field of the record " + excerpt(record.name));
}

bool avro_writer::put_count(const avro_type& type, __int128 count, cell value) {
  const bool is_int = type.kind == avro_kind::int32;
  if (count < (is_int ? INT32_MIN : INT64_MIN) || count > (is_int ? INT32_MAX : INT64_MAX))
    return refuse(value,
                  is_int ? "is outside the range of an int" : "is outside the range of a long");
  append_avro_long(static_cast<std::int64_t>(count), *to_);
  return true;
}

bool avro_writer::put_run(const avro_type& type, std::string_view bytes, cell value) {
  if (type.kind != avro_kind::fixed) append_avro_long(std::ssize(bytes), *to_);
  to_->append(bytes);
  return type.kind != avro_kind::fixed || bytes.size() == type.size ||
         refuse(value, fmt::format("does not have the {} bytes of its fixed", type.size));
}

bool avro_writer::cast(cell& value, const data_type& type) {
  if (has_tag(value, type.id)) return true;
  cast_.clear();
  if (!parse_value(text_of(value), type, {}, cast_, reason_)) return false;
  value = row_view{cast_.view()}[0];
  return true;
}

std::string_view avro_writer::text_of(cell value) {
  if (value.is_textual()) return value.bytes;
  text_.clear();
  append_text(value, text_);
  return text_.view();
}

bool avro_writer::refuse(cell value, std::string_view why) {
  reason_ = fmt::format("{} {}", excerpt(to_string(value)), why);
  return false;
}

} // namespace weir
