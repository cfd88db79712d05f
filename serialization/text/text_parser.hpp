#pragma once

#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/text/row_format.hpp>

#include <functional>

namespace weir {

/// A longer row is bad.
inline constexpr std::size_t longest_row = std::size_t{16} << 20U;

/// A source with more columns is refused.
inline constexpr std::size_t most_columns = 16'384;

/// A place in text that has `text_padding` after its end.
struct text_cursor {
  const char* next = nullptr;
  const char* end = nullptr;

  /// Nothing will follow, so the last row needs no line end.
  bool final = false;

  /// The line that `next` is on, counted from 1.
  std::uint64_t line = 1;

  /// How many rows have not ended their line. Added to the line, it gives each row its own rank.
  std::uint64_t inline_rows = 0;

  [[nodiscard]] std::string_view rest() const { return {next, end}; }

  /// Moves past the line end at `stop`, of one or two bytes, unless the text ends there.
  void pass_line_end(const char* stop) {
    next = stop;
    if (stop == end) return;
    next += *stop == '\r' && stop + 1 != end && stop[1] == '\n' ? 2 : 1;
    ++line;
  }
};

/// How a CSV file is written. What is not set is found from the file.
struct csv_dialect {
  std::optional<char> delimiter;

  /// The header's line, counted from 1; or 0 if there is none, and `names` take its place.
  std::optional<std::size_t> header;
  std::vector<std::string> names;

  /// For both, `\0` is none.
  std::optional<char> quote;
  char escape = '\0';
};

/// How numbers are written.
struct number_format {
  /// A comma or a point. The other may then group thousands.
  std::optional<char> decimal;

  /// A sign that may stand before or after the digits.
  std::string currency;

  /// Without `decimal`, a comma may be the decimal mark and a point may group thousands.
  bool either_mark = false;
};

/// What every reader of text is set up with.
struct text_settings {
  row_format rows;

  /// More spellings of null.
  std::vector<std::string> nulls;

  std::function<void(const std::string&)> warn;

  csv_dialect csv;
  number_format numbers;

  /// Flags the columns whose cells are checked but left out of the rows; empty for none.
  std::vector<bool> unread;
};

/// Turns the text of one partition into rows, whose ranks follow their line numbers.
class text_parser {
public:
  using reject_row = std::function<void(std::uint64_t line, std::string reason, std::string_view)>;

  virtual ~text_parser() = default;

  /// Takes whole rows from `text`, at most `most_rows` good and bad ones, and returns their number.
  /// Throws `bad_input` if no row of this partition can be read.
  virtual std::size_t parse(text_cursor& text, std::size_t most_rows, batch_builder& into,
                            const reject_row& reject) = 0;

  /// Whether it knows the file's layout, and nothing else that it has read bears on the rows from
  /// this line on.
  [[nodiscard]] virtual bool can_split_at(std::uint64_t line) const = 0;

  /// Takes over the layout from a parser with the same settings that `can_split_at` some line.
  virtual void follow(const text_parser& leader) = 0;
};

} // namespace weir
