#include <weir/serialization/csv/csv_syntax.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr bool breaks_csv_line(char byte) { return byte == '\n' || byte == '\r'; }

/// Copies the values of a row's cells, one after another.
struct cell_scanner {
  const csv_syntax& syntax;
  const char* at;
  const char* end;
  char* out;
  std::uint64_t line_ends = 0;

  [[nodiscard]] bool at_cell_end() const {
    return at == end || *at == syntax.delimiter || breaks_csv_line(*at);
  }

  void skip_spaces() {
    while (!at_cell_end() && *at == ' ') ++at;
  }

  void copy_byte() {
    if (*at == '\r' || (*at == '\n' && at[-1] != '\r')) ++line_ends;
    *out++ = *at++;
  }

  /// Any other escape is text, as in a Windows path.
  [[nodiscard]] bool at_escape_of(char special) const {
    return syntax.escape != '\0' && *at == syntax.escape && at + 1 != end &&
           (at[1] == special || at[1] == syntax.escape);
  }

  /// Says whether the quote is closed.
  bool copy_quoted() {
    for (++at; at != end; copy_byte()) {
      if (at_escape_of(syntax.quote)) {
        ++at;
      } else if (*at == syntax.quote && (++at == end || *at != syntax.quote)) {
        return true;
      }
    }
    return false;
  }

  void copy_unquoted() {
    const char* const first = out;
    for (; !at_cell_end(); copy_byte()) {
      if (syntax.quote == '\0' && (at_escape_of(syntax.delimiter) || at_escape_of('\n'))) ++at;
    }
    while (syntax.trims_end && out != first && out[-1] == ' ') --out;
  }
};

} // namespace

csv_split split_csv_row(text_cursor& text, const csv_syntax& syntax,
                        std::span<std::string_view> cells, byte_buffer& unescaped) {
  if (text.next == text.end) return {};
  // Room for all that the row can hold, so that its earlier cells never move.
  cell_scanner scan{syntax, text.next, text.end, unescaped.room(text.rest().size() + text_padding)};
  const auto fail = [&](csv_outcome outcome) {
    return csv_split{.outcome = outcome, .line_ends = scan.line_ends};
  };
  for (std::size_t count = 1;; ++count, ++scan.at) {
    if (syntax.trims_start) scan.skip_spaces();
    const char* const first = scan.out;
    const bool quoted = syntax.quote != '\0' && scan.at != scan.end && *scan.at == syntax.quote;
    if (!quoted) {
      scan.copy_unquoted();
    } else if (!scan.copy_quoted()) {
      return fail(text.final ? csv_outcome::unclosed_quote : csv_outcome::incomplete);
    }
    scan.skip_spaces();
    if (!scan.at_cell_end()) return fail(csv_outcome::text_after_quote);
    if (count <= cells.size()) {
      cells[count - 1] =
          quoted && first == scan.out ? quoted_empty : std::string_view{first, scan.out};
    }
    if (scan.at == scan.end && !text.final) return fail(csv_outcome::incomplete);
    if (scan.at != scan.end && *scan.at == syntax.delimiter) continue;

    const csv_split row{csv_outcome::row, count, {text.next, scan.at}, scan.line_ends};
    text.line += scan.line_ends;
    text.pass_line_end(scan.at);
    return row;
  }
}

std::string_view rest_of_line(const text_cursor& text) {
  return {text.next, std::find_if(text.next, text.end, breaks_csv_line)};
}

} // namespace weir
