#pragma once

#include <weir/serialization/csv/csv_syntax.hpp>
#include <weir/serialization/text/byte_finder.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/text_parser.hpp>

#include <span>

namespace weir {

/// A quicker `split_csv_row` for a simple syntax, which visits only delimiters, quotes and line
/// ends. After any outcome but `row`, the cursor has not moved and the splitter is spent.
class csv_splitter {
public:
  /// Cells with doubled quotes are rewritten into `unescaped`, and last until the next row.
  csv_splitter(const text_cursor& text, const csv_syntax& syntax, scan_offsets& offsets,
               byte_buffer& unescaped)
      : finder_{text.next, text.end, {syntax.delimiter, syntax.quote, '\n', '\r'}, offsets},
        unescaped_{&unescaped}, delimiter_{syntax.delimiter}, quote_{syntax.quote} {}

  [[gnu::always_inline]] csv_split split(text_cursor& text, std::span<std::string_view> cells) {
    const char* const row = text.next;
    if (row == text.end) return {};
    quoted_row quotes;
    std::size_t count = 0;
    for (const char* start = row;;) {
      const char* stop = finder_.next();
      std::string_view value{start, stop};
      if (*stop == quote_ && stop != text.end) [[unlikely]] {
        if (stop != start) continue;
        const csv_outcome outcome = read_quoted(text, quotes, value, stop);
        if (outcome != csv_outcome::row) return {.outcome = outcome};
      }
      if (count < cells.size()) cells[count] = value;
      ++count;
      if (stop == text.end) [[unlikely]] {
        if (!text.final) return {};
      } else if (*stop == delimiter_) {
        start = stop + 1;
        continue;
      }
      text.line += quotes.line_ends;
      text.pass_line_end(stop);
      if (text.next == stop + 2) finder_.next();
      return {csv_outcome::row, count, {row, stop}, quotes.line_ends};
    }
  }

  [[nodiscard]] bool is_ascii(const csv_split& last) const {
    return finder_.is_ascii_from(last.text.data());
  }

private:
  struct quoted_row {
    std::uint64_t line_ends = 0;
    char* unescaped = nullptr;
  };

  /// Moves `stop` from the opening quote to the delimiter or line end after the closing one.
  [[gnu::always_inline]] csv_outcome read_quoted(const text_cursor& text, quoted_row& quotes,
                                                 std::string_view& value, const char*& stop) {
    const char* const first = stop + 1;
    bool has_escapes = false;
    for (;;) {
      stop = finder_.next();
      if (stop == text.end) {
        return text.final ? csv_outcome::unclosed_quote : csv_outcome::incomplete;
      }
      if (*stop != quote_) {
        if (*stop == '\r' || (*stop == '\n' && stop[-1] != '\r')) ++quotes.line_ends;
        continue;
      }
      if (stop + 1 == text.end || stop[1] != quote_) break;
      has_escapes = true;
      finder_.next();
    }
    value = first == stop ? quoted_empty : std::string_view{first, stop};
    const char* after = stop + 1;
    while (after != text.end && *after == ' ') ++after;
    stop = finder_.next();
    if (stop != after || (stop != text.end && *stop == quote_))
      return csv_outcome::text_after_quote;
    if (!has_escapes) return csv_outcome::row;

    // Room for all that the row can hold, so that its earlier cells never move.
    if (quotes.unescaped == nullptr) {
      quotes.unescaped = unescaped_->room(text.rest().size() + text_padding);
    }
    char* const copy = quotes.unescaped;
    for (std::size_t index = 0; index < value.size(); index += value[index] == quote_ ? 2U : 1U) {
      *quotes.unescaped++ = value[index];
    }
    value = {copy, quotes.unescaped};
    return csv_outcome::row;
  }

  byte_finder finder_;
  byte_buffer* unescaped_;
  char delimiter_;
  char quote_;
};

} // namespace weir
