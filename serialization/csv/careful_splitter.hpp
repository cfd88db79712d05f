#pragma once

#include <weir/serialization/csv/csv_syntax.hpp>

namespace weir {

/// Splits the rows that `csv_splitter` cannot: those of any syntax, and those with stray quotes.
class careful_splitter {
public:
  struct table {
    csv_syntax syntax;
    std::size_t width = 0;

    /// The job has said what the quote is, so a quoted cell is never in doubt.
    bool trusts_quotes = false;

    /// The cell of the event time, if there is one.
    std::optional<std::size_t> time_cell;
    const time_parser* times = nullptr;
  };

  explicit careful_splitter(const table& layout) : table_{layout}, line_cells_(layout.width) {}

  /// Whether the row that starts on this line must be left to it.
  [[nodiscard]] bool is_needed(std::uint64_t line) const {
    return !table_.syntax.is_simple() || is_within_broken_row(line);
  }

  [[nodiscard]] bool is_within_broken_row(std::uint64_t line) const { return line < broken_until_; }

  /// As `split_csv_row`.
  csv_split split(text_cursor& text, std::span<std::string_view> cells);

  /// Whether a row of several lines could as well be a row for each, between two stray quotes.
  bool is_doubtful(std::string_view row);

  /// Why a line could not be split, and the remedy.
  [[nodiscard]] std::string explain(csv_outcome outcome, std::string_view line) const;

private:
  csv_split split_quoted(text_cursor& text, std::span<std::string_view> cells);
  [[nodiscard]] csv_syntax without_quotes() const;

  table table_;
  byte_buffer unescaped_;
  std::vector<std::string_view> line_cells_;
  byte_buffer line_bytes_;

  /// The last search for a row's end was within quotes at every line end before this line, and
  /// failed. So would that of any row which leaves a quote open there; repeating it for each would
  /// take quadratic time.
  std::uint64_t broken_until_ = 0;
  csv_outcome broken_by_ = csv_outcome::unclosed_quote;
};

} // namespace weir
