#include <weir/serialization/csv/csv_encoder.hpp>

#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/strings.hpp>

#include <charconv>

namespace weir {
namespace {

char* put_quoted_cell(std::string_view text, char* to) {
  *to++ = '"';
  for (const char byte : text) {
    if (byte == '"') *to++ = '"';
    *to++ = byte;
  }
  *to++ = '"';
  return to;
}

char* put_text_cell(std::string_view text, row_view row, char* to) {
  const auto special = [](std::uint64_t word) {
    return detail::bytes_equal(word, ',') | detail::bytes_equal(word, '"') |
           detail::bytes_below(word, '\r' + 1);
  };
  const bool plain = detail::copy_plain(text, row, to, special) ||
                     text.find_first_of(",\"\r\n") == std::string_view::npos;
  return plain ? to + text.size() : put_quoted_cell(text, to);
}

void append_typed_cell(cell value, byte_buffer& to) {
  const std::size_t start = to.size();
  append_text(value, to);
  const std::string_view text = to.view().substr(start);
  if (value.kind != cell_kind::tagged || text.find_first_of(",\"\r\n") == std::string_view::npos) {
    return;
  }
  thread_local std::string copy;
  copy = text;
  to.truncate(start);
  to.grow_to(put_quoted_cell(copy, to.room(2 * copy.size() + 2)));
}

} // namespace

csv_encoder::csv_encoder(const schema& columns)
    : columns_{columns.size()}, quotes_null_{columns.size() == 1 &&
                                             columns[0].type == column_type::any} {
  byte_buffer names;
  for (const column& each : columns) {
    row_writer{names}.text(each.name);
    quotes_empty_.push_back(each.type != column_type::any && !each.required);
  }
  byte_buffer line;
  csv_encoder::encode(row_view{names.view()}, line);
  header_ = std::string{line.view()} + '\n';
}

void csv_encoder::encode(row_view row, byte_buffer& to) const {
  constexpr std::size_t longest_number = 24;
  const std::size_t columns = columns_;
  const std::size_t room = 2 * row.bytes().size() + (columns + 1) * longest_number;
  char* out = to.room(room);
  cell_reader cells = row.cells();
  for (std::size_t index = 0; index < columns; ++index) {
    if (index > 0) *out++ = ',';
    const cell value = cells.next();
    if (value.is_textual()) [[likely]] {
      // Unquoted, an empty text would be null, and lone spaces a blank line.
      const bool is_blank = (value.bytes.empty() && quotes_empty_[index]) ||
                            (columns == 1 && trimmed(value.bytes).empty());
      out = is_blank ? put_quoted_cell(value.bytes, out) : put_text_cell(value.bytes, row, out);
    } else if (value.is_null()) {
      if (quotes_null_) out = put_quoted_cell({}, out);
    } else if (value.kind == cell_kind::integer) {
      out = std::to_chars(out, out + longest_number, value.integer()).ptr;
    } else {
      to.grow_to(out);
      append_typed_cell(value, to);
      out = to.room(room);
    }
  }
  to.grow_to(out);
}

void csv_encoder::encode_lines(std::span<const record> rows, byte_buffer& to) const {
  for (const record& each : rows) {
    encode(each.row(), to);
    to.push_back('\n');
  }
}

} // namespace weir
