#include <weir/serialization/text/value_parser.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/rows/values.hpp>

#include <fmt/core.h>

#include <charconv>

namespace weir {
namespace {

/// Reads one text as one type. It may leave part of a cell behind when it fails.
class value_reader {
public:
  value_reader(std::string_view text, const data_type& type, const zone_rules& zone,
               byte_buffer& to, std::string& reason)
      : text_{text}, type_{type}, zone_{zone}, to_{to}, reason_{reason} {}

  bool read() {
    if (type_.is_array) return read_array();
    switch (type_.id) {
    case column_type::int2: return read_integer(INT16_MIN, INT16_MAX);
    case column_type::int4: return read_integer(INT32_MIN, INT32_MAX);
    case column_type::integer: return read_integer(INT64_MIN, INT64_MAX);
    case column_type::float4: return read_real<float>();
    case column_type::real: return read_real<double>();
    case column_type::numeric: return read_numeric();
    case column_type::boolean: return read_boolean();
    case column_type::uuid: return read_uuid();
    case column_type::bytea: return read_bytea();
    case column_type::jsonb: return read_jsonb();
    case column_type::date:
    case column_type::timestamp:
    case column_type::timestamptz:
    case column_type::time:
    case column_type::interval: return read_calendar();
    default: return read_text();
    }
  }

private:
  bool fail(std::string reason) {
    reason_ = std::move(reason);
    return false;
  }

  /// The text as messages show it. A long one is cut between characters.
  [[nodiscard]] std::string shown() const {
    const std::string_view start = first_characters(text_, 100);
    return fmt::format("\"{}{}\"", start, start.size() < text_.size() ? "..." : "");
  }

  [[nodiscard]] std::string type_name() const {
    return type_.id == column_type::timestamptz ? "timestamp with time zone"
                                                : to_string(data_type{type_.id});
  }

  bool malformed() {
    return fail(fmt::format("invalid input syntax for type {}: {}", type_name(), shown()));
  }

  /// Without the spaces and the plus sign that `from_chars` does not take.
  [[nodiscard]] std::string_view number_text() const {
    std::string_view text = ascii_trimmed(text_);
    if (!text.starts_with("+-")) take_byte(text, '+');
    return text;
  }

  bool read_integer(std::int64_t least, std::int64_t most) {
    const std::string_view text = number_text();
    std::int64_t value = 0;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
    if (read.ec == std::errc::result_out_of_range || value < least || value > most)
      return fail(fmt::format("value {} is out of range for type {}", shown(), type_name()));
    if (read.ec != std::errc{} || read.ptr != text.data() + text.size()) return malformed();
    row_writer{to_}.integer(value);
    return true;
  }

  template <class Real>
  bool read_real() {
    const std::string_view text = number_text();
    Real value = 0;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
    if (read.ec == std::errc::result_out_of_range)
      return fail(fmt::format("{} is out of range for type {}", shown(), type_name()));
    if (read.ec != std::errc{} || read.ptr != text.data() + text.size()) return malformed();
    if constexpr (std::is_same_v<Real, float>) {
      write_float4(value, to_);
    } else {
      row_writer{to_}.real(value);
    }
    return true;
  }

  bool read_numeric() {
    std::optional<decimal> value = decimal::restore(ascii_trimmed(text_));
    if (!value) return malformed();
    if (type_.precision >= 0) value = value->fitted(type_.precision, type_.scale);
    if (!value) {
      return fail(
          fmt::format("numeric field overflow: {} does not fit {}", shown(), to_string(type_)));
    }
    write_numeric(*value, to_);
    return true;
  }

  bool read_boolean() {
    const std::optional<bool> value = parse_boolean(text_);
    if (!value) return malformed();
    write_boolean(*value, to_);
    return true;
  }

  bool read_text() {
    std::string_view text = text_;
    if (type_.precision >= 0) {
      text = first_characters(text, static_cast<std::size_t>(type_.precision));
      if (text_.find_first_not_of(' ', text.size()) != std::string_view::npos)
        return fail(fmt::format("value too long for type character varying({})", type_.precision));
    }
    row_writer{to_}.text(text);
    return true;
  }

  bool read_uuid() {
    std::string_view rest = text_;
    const bool has_braces = take_byte(rest, '{');
    const std::size_t start = begin_cell(to_);
    for (int digit = 0; digit < 32; ++digit) {
      if (digit > 0 && digit % 4 == 0) take_byte(rest, '-');
      if (rest.empty() || hex_value(rest.front()) < 0) return malformed();
      if (digit >= 8 && digit <= 20 && digit % 4 == 0) to_.push_back('-');
      to_.push_back(ascii_lower(rest.front()));
      rest.remove_prefix(1);
    }
    end_cell(start, cell_kind::text, to_);
    return rest == (has_braces ? "}" : "") || malformed();
  }

  std::size_t begin_tagged(column_type tag) {
    const std::size_t start = begin_cell(to_);
    to_.push_back(static_cast<char>(tag));
    return start;
  }

  bool read_bytea() {
    const std::size_t start = begin_tagged(column_type::bytea);
    const bool is_good =
        text_.starts_with("\\x") ? decode_hex(text_.substr(2), to_) : decode_escapes(text_, to_);
    end_cell(start, cell_kind::tagged, to_);
    return is_good || malformed();
  }

  bool read_jsonb() {
    const std::size_t start = begin_tagged(column_type::jsonb);
    if (const auto reason = parse_jsonb(text_, to_))
      return fail(fmt::format("{}: {}", *reason, shown()));
    end_cell(start, cell_kind::tagged, to_);
    return true;
  }

  calendar_verdict write_calendar() {
    calendar_verdict verdict{};
    if (type_.id == column_type::date) {
      std::int32_t days = 0;
      verdict = parse_date(text_, days);
      write_date(days, to_);
    } else if (type_.id == column_type::interval) {
      time_interval value;
      verdict = parse_interval(text_, value);
      write_interval(value, to_);
    } else {
      std::int64_t micros = 0;
      verdict =
          parse_timestamp(text_, type_.id == column_type::timestamp ? nullptr : &zone_, micros);
      if (verdict != calendar_verdict::good) return verdict;
      if (type_.id != column_type::time) {
        write_micros(type_.id, round_time(micros, type_.precision), to_);
        return verdict;
      }
      std::int64_t nanos = 0;
      if (__builtin_mul_overflow(micros, 1000, &nanos)) return calendar_verdict::out_of_range;
      row_writer{to_}.time(from_nanos(nanos));
    }
    return verdict;
  }

  bool read_calendar() {
    switch (write_calendar()) {
    case calendar_verdict::good: return true;
    case calendar_verdict::malformed: break;
    case calendar_verdict::field_out_of_range:
      return fail(fmt::format("{} field value out of range: {}",
                              type_.id == column_type::interval ? "interval" : "date/time",
                              shown()));
    case calendar_verdict::out_of_range:
      return fail(fmt::format("{} out of range: {}",
                              type_.id == column_type::date ? "date" : "timestamp", shown()));
    case calendar_verdict::unknown_zone:
      return fail(fmt::format("time zone not recognized: {}", shown()));
    case calendar_verdict::depends_on_clock:
      return fail(fmt::format("{} depends on the clock, so a replay would give another result; "
                              "write the date",
                              shown()));
    }
    return malformed();
  }

  /// Takes an element up to its comma or brace. `is_literal` says if it had quotes or escapes.
  static bool take_element(std::string_view& rest, std::string& element, bool& is_literal) {
    element.clear();
    take_while(rest, is_ascii_space);
    const bool is_quoted = is_literal = take_byte(rest, '"');
    const std::string_view ends = is_quoted ? "\"" : ",{}\"";
    std::size_t kept = 0;
    for (; !rest.empty() && ends.find(rest.front()) == std::string_view::npos;
         rest.remove_prefix(1)) {
      const bool is_escaped = take_byte(rest, '\\');
      if (rest.empty()) return false;
      is_literal |= is_escaped;
      element += rest.front();
      if (is_quoted || is_escaped || !is_ascii_space(rest.front())) kept = element.size();
    }
    element.resize(kept);
    if (is_quoted && !take_byte(rest, '"')) return false;
    take_while(rest, is_ascii_space);
    return is_quoted || kept > 0;
  }

  bool read_array() {
    const auto bad_array = [this] { return fail("malformed array literal: " + shown()); };
    std::string_view rest = ascii_trimmed(text_);
    if (!take_byte(rest, '{')) return bad_array();
    take_while(rest, is_ascii_space);
    if (rest.starts_with('{')) return fail("arrays can have only one dimension: " + shown());
    const std::size_t start = begin_tagged(array_tag);
    const data_type element_type = type_.element();
    std::string element;
    for (bool more = rest != "}"; more; more = take_byte(rest, ',')) {
      bool is_literal = false;
      if (!take_element(rest, element, is_literal)) return bad_array();
      if (!is_literal && equal_ignoring_case(element, "null")) {
        row_writer{to_}.null();
      } else if (!value_reader{element, element_type, zone_, to_, reason_}.read()) {
        return false;
      }
    }
    end_cell(start, cell_kind::tagged, to_);
    return rest == "}" || bad_array();
  }

  std::string_view text_;
  const data_type& type_;
  const zone_rules& zone_;
  byte_buffer& to_;
  std::string& reason_;
};

bool read_jsonb_as(std::string_view value, const data_type& type, const zone_rules& zone,
                   byte_buffer& to, std::string& reason) {
  const jsonb_kind kind = jsonb_kind_of(value);
  if (kind == jsonb_kind::null) {
    row_writer{to}.null();
    return true;
  }
  if (kind == jsonb_kind::array && type.is_array) {
    const std::size_t start = begin_cell(to);
    to.push_back(static_cast<char>(array_tag));
    jsonb_reader items{value};
    for (jsonb_item item; items.next(item);) {
      if (!read_jsonb_as(item.value, type.element(), zone, to, reason)) return false;
    }
    end_cell(start, cell_kind::tagged, to);
    return true;
  }
  if (kind == jsonb_kind::string && !type.is(column_type::jsonb)) {
    thread_local byte_buffer content;
    content.clear();
    unquote_jsonb(value, content);
    value = content.view();
  }
  return value_reader{value, type, zone, to, reason}.read();
}

} // namespace

bool parse_value(std::string_view text, const data_type& type, const zone_rules& zone,
                 byte_buffer& to, std::string& reason) {
  const std::size_t start = to.size();
  const bool is_good = value_reader{text, type, zone, to, reason}.read();
  if (!is_good) to.truncate(start);
  return is_good;
}

bool parse_json_value(std::string_view json, const data_type& type, const zone_rules& zone,
                      byte_buffer& to, std::string& reason) {
  thread_local byte_buffer value;
  value.clear();
  if (const auto failure = parse_jsonb(json, value)) {
    reason = *failure;
    return false;
  }
  const std::size_t start = to.size();
  const bool is_good = read_jsonb_as(value.view(), type, zone, to, reason);
  if (!is_good) to.truncate(start);
  return is_good;
}

std::optional<bool> parse_boolean(std::string_view text) {
  text = ascii_trimmed(text);
  const auto starts = [text](std::string_view word, std::size_t least = 1) {
    return text.size() >= least && equal_ignoring_case(text, word.substr(0, text.size()));
  };
  if (starts("true") || starts("yes") || starts("on", 2) || text == "1") return true;
  if (starts("false") || starts("no") || starts("off", 2) || text == "0") return false;
  return std::nullopt;
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  if (text.size() <= count) return text;
  return take_while(text, [&count](char byte) { return (byte & 0xC0) == 0x80 || count-- > 0; });
}

bool decode_hex(std::string_view text, byte_buffer& to) {
  for (take_while(text, is_ascii_space); !text.empty(); take_while(text, is_ascii_space)) {
    if (text.size() < 2 || hex_value(text[0]) < 0 || hex_value(text[1]) < 0) return false;
    to.push_back(static_cast<char>(hex_value(text[0]) * 16 + hex_value(text[1])));
    text.remove_prefix(2);
  }
  return true;
}

bool decode_escapes(std::string_view text, byte_buffer& to) {
  for (;;) {
    to.append(take_while(text, [](char byte) { return byte != '\\'; }));
    if (!take_byte(text, '\\')) return true;
    unsigned code = '\\';
    if (!take_byte(text, '\\')) {
      if (text.size() < 3) return false;
      const char* end = text.data() + 3;
      if (std::from_chars(text.data(), end, code, 8).ptr != end || code > 255) return false;
      text.remove_prefix(3);
    }
    to.push_back(static_cast<char>(code));
  }
}

} // namespace weir
