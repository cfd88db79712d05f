#include <weir/serialization/csv/csv_encoder.hpp>

#include <weir/serialization/text/byte_vectors.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/plain_text.hpp>
#include <weir/serialization/text/strings.hpp>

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

/// Copies a cell of `row`, and says whether it surely needs no quotes.
[[gnu::always_inline]] inline bool copy_unquoted(std::string_view text, row_view row, char* to) {
  if (text.size() < sizeof(byte_vector)) {
    return detail::copy_plain(text, row, to, [](std::uint64_t word) {
      return detail::bytes_equal(word, ',') | detail::bytes_equal(word, '"') |
             detail::bytes_below(word, '\r' + 1);
    });
  }
  byte_flags special{};
  const auto copy = [&](std::size_t place) {
    const auto bytes = load<byte_vector>(text.data() + place);
    store(to + place, bytes);
    special |= (bytes == ',') | (bytes == '"') | (bytes <= '\r');
  };
  const std::size_t last = text.size() - sizeof(byte_vector);
  for (std::size_t place = 0; place < last; place += 2 * sizeof(byte_vector)) {
    copy(place);
    copy(std::min(place + sizeof(byte_vector), last));
  }
  copy(last);
  return bits_of(special) == 0;
}

[[gnu::always_inline]] inline char* put_text_cell(std::string_view text, row_view row, char* to) {
  const bool plain =
      copy_unquoted(text, row, to) || text.find_first_of(",\"\r\n") == std::string_view::npos;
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
  plain_text plain;
  encode(row, plain, to);
}

[[gnu::always_inline]] inline void csv_encoder::encode(row_view row, plain_text& plain,
                                                       byte_buffer& to) const {
  const std::size_t columns = columns_;
  const std::size_t room = 2 * row.bytes().size() + (columns + 1) * plain_text::room;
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
    } else if (char* end = plain.put(value, out)) {
      out = end;
    } else {
      to.grow_to(out);
      append_typed_cell(value, to);
      out = to.room(room);
    }
  }
  to.grow_to(out);
}

void csv_encoder::encode_lines(std::span<const record> rows, byte_buffer& to) const {
  plain_text plain;
  for (const record& each : rows) {
    encode(each.row(), plain, to);
    to.push_back('\n');
  }
}

} // namespace weir
