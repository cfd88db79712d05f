#pragma once

#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/text_parser.hpp>

#include <array>
#include <span>

namespace weir {

/// How the rows of one file are cut into cells. A quote is special only at the start of a cell.
struct csv_syntax {
  char delimiter = ',';

  /// For both, `\0` is none. An escape counts within quotes, or everywhere if there are none.
  char quote = '"';
  char escape = '\0';

  /// Spaces before a cell, and after one, are layout.
  bool trims_start = false;
  bool trims_end = false;

  [[nodiscard]] bool is_simple() const {
    return quote != '\0' && escape == '\0' && !trims_start && delimiter != ' ';
  }
};

enum class csv_outcome : std::uint8_t {
  row,
  incomplete,       ///< The text ends before the row does, or there is no more.
  unclosed_quote,   ///< The final text ends inside quotes.
  text_after_quote, ///< A closing quote is followed by more than a delimiter or a line end.
  endless_quote,    ///< A quote is not closed within the longest row.
  doubtful_quote,   ///< A quoted cell spans lines that look like rows.
};

struct csv_split {
  csv_outcome outcome = csv_outcome::incomplete;

  /// How many cells the row has, also those for which there was no room.
  std::size_t cells = 0;

  /// The row as it was written, without its line end.
  std::string_view text;

  /// How many line ends lay within cells.
  std::uint64_t line_ends = 0;
};

namespace detail {

inline constexpr std::array<char, text_padding> quoted_empty_bytes{};

} // namespace detail

/// The value of a cell that is written `""`. Its address tells it from one that is left empty.
inline constexpr std::string_view quoted_empty{detail::quoted_empty_bytes.data(), 0};

/// Cuts off one row, byte by byte, and moves the cursor if that succeeds. The cells lie in
/// `unescaped` until the next call. `line_ends` is set for any outcome.
csv_split split_csv_row(text_cursor& text, const csv_syntax& syntax,
                        std::span<std::string_view> cells, byte_buffer& unescaped);

/// The rest of the cursor's line, without its end.
std::string_view rest_of_line(const text_cursor& text);

} // namespace weir
