#include <weir/serialization/csv/careful_splitter.hpp>

#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

bool has_backslash_quote(std::string_view line, const csv_syntax& syntax) {
  return syntax.escape == '\0' &&
         line.find(std::string{'\\', syntax.quote}) != std::string_view::npos;
}

} // namespace

csv_split careful_splitter::split(text_cursor& text, std::span<std::string_view> cells) {
  const csv_split quoted = split_quoted(text, cells);
  const bool is_stray = quoted.outcome != csv_outcome::row &&
                        quoted.outcome != csv_outcome::incomplete &&
                        quoted.outcome != csv_outcome::doubtful_quote;
  if (!is_stray || table_.trusts_quotes || table_.syntax.delimiter != '\t') return quoted;

  // Most programs write tab-separated files without quoting, so a quote that cannot be one is text.
  text_cursor after = text;
  const csv_split literal = split_csv_row(after, without_quotes(), cells, unescaped_);
  if (literal.outcome != csv_outcome::row) return literal;
  const bool may_be_cut_off =
      after.line == text.line && quoted.outcome != csv_outcome::text_after_quote;
  if (literal.cells != table_.width || may_be_cut_off ||
      has_backslash_quote(literal.text, table_.syntax)) {
    return quoted;
  }
  text = after;
  return literal;
}

csv_split careful_splitter::split_quoted(text_cursor& text, std::span<std::string_view> cells) {
  if (text.line < broken_until_) {
    text_cursor line{text.next, text.next + rest_of_line(text).size(), true};
    const csv_outcome alone = split_csv_row(line, table_.syntax, {}, unescaped_).outcome;
    if (alone == csv_outcome::unclosed_quote) return {.outcome = broken_by_};
  }
  text_cursor after = text;
  csv_split found = split_csv_row(after, table_.syntax, cells, unescaped_);
  if (found.line_ends > 0 && table_.syntax.quote != '\0') {
    if (found.outcome == csv_outcome::row && is_doubtful(found.text)) {
      found.outcome = csv_outcome::doubtful_quote;
    } else if (found.outcome == csv_outcome::incomplete && text.rest().size() > longest_row) {
      found.outcome = csv_outcome::endless_quote;
    }
    if (found.outcome != csv_outcome::row && found.outcome != csv_outcome::incomplete) {
      broken_until_ = text.line + found.line_ends;
      broken_by_ = found.outcome;
    }
  }
  if (found.outcome == csv_outcome::row) text = after;
  return found;
}

bool careful_splitter::is_doubtful(std::string_view row) {
  // Text has commas often enough for its lines to have the right number of cells by chance.
  const bool rare_in_text = table_.syntax.delimiter == '\t' || table_.syntax.delimiter == '|';
  if (table_.trusts_quotes || table_.width == 1 || !(rare_in_text || table_.time_cell))
    return false;
  for (text_cursor lines{row.data(), row.data() + row.size(), true}; lines.next != lines.end;) {
    const csv_split line = split_csv_row(lines, without_quotes(), line_cells_, line_bytes_);
    if (line.text.empty()) continue;
    if (line.cells != table_.width) return false;
    timestamp time;
    if (table_.time_cell && !table_.times->parse(line_cells_[*table_.time_cell], time))
      return false;
  }
  return true;
}

csv_syntax careful_splitter::without_quotes() const {
  csv_syntax syntax = table_.syntax;
  syntax.quote = syntax.escape = '\0';
  return syntax;
}

std::string careful_splitter::explain(csv_outcome outcome, std::string_view line) const {
  if (outcome == csv_outcome::doubtful_quote) {
    return fmt::format(R"({} opens a quote that spans lines which look like rows; set quote = "" )"
                       R"(if quotes are text in this file, or quote = '"' if this is one cell)",
                       excerpt(line));
  }
  if (outcome == csv_outcome::endless_quote) {
    return excerpt(line) + " has a quote that is not closed within 16 MiB, the limit for a row";
  }
  return fmt::format(
      "{} has a quote that is {}; {}", excerpt(line),
      outcome == csv_outcome::unclosed_quote ? "never closed" : "not closed at the end of its cell",
      has_backslash_quote(line, table_.syntax)
          ? R"(set escape = '\' if a backslash marks the quotes within a value)"
          : R"(write a quote within a quoted value twice, or set quote = "" if quotes are text)");
}

} // namespace weir
