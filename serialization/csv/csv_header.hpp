#pragma once

#include <weir/serialization/csv/csv_syntax.hpp>

#include <map>
#include <span>

namespace weir {

struct csv_header {
  csv_syntax syntax;

  /// Trimmed. A column that has no name is called `column_N`, unless no named one follows.
  std::vector<std::string> names;

  /// How many cells the line has, with empty ones at its end.
  std::size_t cells = 0;

  /// Whether it has any of the expected names.
  bool recognized = false;

  /// As it was written, and where; empty if the file has no header.
  std::string text;
  std::uint64_t line = 0;

  /// Where the rows start.
  text_cursor rows;
};

/// Finds the cells of a header by name.
class header_index {
public:
  explicit header_index(std::span<const std::string> names);

  /// The cell that is called `name`: exactly, or else but for case and padding. Throws `bad_input`
  /// if that is true of several.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;

private:
  std::multimap<std::string, std::size_t> exact_;
  std::multimap<std::string, std::size_t> folded_;
};

/// What a column without a name is called; `index` counts from 0.
std::string numbered_column(std::size_t index);

/// How many rows from the top a header may be.
inline constexpr std::size_t header_search_rows = 50;

/// Finds what `dialect` leaves open: the delimiter, and the header below any title, which is the
/// row with the most `expected` names, or else the first that is as wide as the table. Nothing if
/// the text has no whole row. Throws `bad_input` if the file is ambiguous, or is not text.
std::optional<csv_header> find_csv_header(const text_cursor& text, const csv_dialect& dialect,
                                          std::span<const std::string> expected);

/// Whether more text could no longer change what `find_csv_header` finds.
bool is_full_header_sample(const text_cursor& text);

} // namespace weir
