#include <weir/serialization/json/json_encoder.hpp>

#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/value_text.hpp>

#include <charconv>
#include <cmath>

namespace weir {
namespace {

constexpr std::size_t label_step = 16;
constexpr std::size_t longest_integer = 20;

/// Writes integers and the cells that need no escapes, or returns null.
char* put_plain_json(cell value, row_view row, char* to) {
  const auto needs_escape = [](std::uint64_t word) {
    return detail::bytes_equal(word, '"') | detail::bytes_equal(word, '\\') |
           detail::bytes_below(word, ' ') | (word & each_byte(0x80));
  };
  const auto breaks_line = [](std::uint64_t word) { return detail::bytes_below(word, ' '); };
  if (value.kind == cell_kind::text && detail::copy_plain(value.bytes, row, to + 1, needs_escape)) {
    to[0] = to[value.bytes.size() + 1] = '"';
    return to + value.bytes.size() + 2;
  }
  if (value.kind == cell_kind::json && detail::copy_plain(value.bytes, row, to, breaks_line)) {
    return to + value.bytes.size();
  }
  if (value.kind != cell_kind::integer) return nullptr;
  return std::to_chars(to, to + longest_integer, value.integer()).ptr;
}

void append_json_value(cell value, byte_buffer& to) {
  if (value.is_null()) return to.append("null");
  if (value.kind == cell_kind::text) return append_json_string(value.bytes, to);
  if (value.kind == cell_kind::json) {
    // In valid JSON a line end can only be white space.
    for (const char byte : value.bytes) to.push_back(byte == '\n' || byte == '\r' ? ' ' : byte);
    return;
  }
  if (value.kind == cell_kind::numeric || value.kind == cell_kind::tagged) {
    return append_json(value, to);
  }
  // Most readers take `-0` for the integer, which has no sign.
  if (value.kind == cell_kind::real && value.real() == 0 && std::signbit(value.real()))
    return to.append("-0.0");
  const bool quoted = value.kind == cell_kind::time ||
                      (value.kind == cell_kind::real && !std::isfinite(value.real()));
  if (quoted) to.push_back('"');
  append_text(value, to);
  if (quoted) to.push_back('"');
}

} // namespace

void append_json_string(std::string_view text, byte_buffer& to) {
  constexpr std::string_view hex = "0123456789abcdef";
  const std::string repaired = is_utf8(text) ? std::string{} : repaired_utf8(text);
  to.push_back('"');
  for (const char byte : repaired.empty() ? text : repaired) {
    switch (byte) {
    case '"': to.append("\\\""); break;
    case '\\': to.append("\\\\"); break;
    case '\n': to.append("\\n"); break;
    case '\r': to.append("\\r"); break;
    case '\t': to.append("\\t"); break;
    default:
      if (const auto code = static_cast<unsigned char>(byte); code < ' ') {
        to.append("\\u00");
        to.push_back(hex[code / 16]);
        to.push_back(hex[code % 16]);
      } else {
        to.push_back(byte);
      }
    }
  }
  to.push_back('"');
}

json_encoder::json_encoder(const schema& columns) {
  for (const column& each : columns) {
    byte_buffer label;
    if (!labels_.empty()) label.push_back(',');
    append_json_string(each.name, label);
    label.push_back(':');
    labels_ += label.view();
    label_sizes_.push_back(label.size());
  }
  labels_.append(label_step, ' ');
}

void json_encoder::encode(row_view row, byte_buffer& to) const {
  const std::size_t room =
      row.bytes().size() + labels_.size() + longest_integer * label_sizes_.size();
  char* out = to.room(room);
  *out++ = '{';
  const char* label = labels_.data();
  cell_reader cells = row.cells();
  for (const std::size_t size : label_sizes_) {
    for (std::size_t done = 0; done < size; done += label_step) {
      std::memcpy(out + done, label + done, label_step);
    }
    label += size;
    out += size;
    const cell value = cells.next();
    if (char* end = put_plain_json(value, row, out)) {
      out = end;
    } else {
      to.grow_to(out);
      append_json_value(value, to);
      out = to.room(room);
    }
  }
  *out++ = '}';
  to.grow_to(out);
}

void json_encoder::encode_lines(std::span<const record> rows, byte_buffer& to) const {
  for (const record& each : rows) {
    encode(each.row(), to);
    to.push_back('\n');
  }
}

} // namespace weir
