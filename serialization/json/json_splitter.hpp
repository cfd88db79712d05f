#pragma once

#include <weir/serialization/text/byte_finder.hpp>
#include <weir/serialization/text/text_parser.hpp>

#include <optional>

namespace weir {

enum class decode_outcome : std::uint8_t {
  row,
  nothing, ///< A blank document, or a tombstone or message in a Debezium log.
  bad,
};

/// The text of one row, which may not be valid.
struct json_document {
  std::string_view text;
  std::uint64_t line = 0;
  row_rank rank = 0;

  /// The file ends here, within an array.
  bool is_cut_off = false;
};

/// Finds the rows of a JSON file: one to a line, indented, run together, or in arrays. It keeps
/// only what the file's first byte tells, so reading can resume after any row.
class json_splitter {
public:
  /// Offers documents to `take(text, rank)`, which returns a `decode_outcome`, and the bad ones
  /// then to `refuse(document)`. Returns how many were rows or bad, at most `most_rows`. A text
  /// that `take` calls bad may be offered again in parts.
  template <class Take, class Refuse>
  std::size_t split(text_cursor& text, std::size_t most_rows, Take take, Refuse refuse) {
    std::size_t rows = 0;
    while (rows < most_rows) {
      if (by_lines_) rows += take_lines(text, most_rows - rows, take);
      const std::optional<json_document> document = rows < most_rows ? next(text) : std::nullopt;
      if (!document) break;
      const decode_outcome outcome =
          document->is_cut_off ? decode_outcome::bad : take(document->text, document->rank);
      if (outcome == decode_outcome::bad) refuse(*document);
      if (outcome != decode_outcome::nothing) ++rows;
    }
    return rows;
  }

  /// Whether the file is known to be no array.
  [[nodiscard]] bool has_loose_rows() const { return in_array_ == false; }

private:
  /// A line that is a valid document is what `next` would find, so it needs no search.
  template <class Take>
  static std::size_t take_lines(text_cursor& text, std::size_t most_rows, Take& take) {
    scan_offsets offsets;
    byte_finder line_ends{text.next, text.end, {'\n', '\r', '\n', '\r'}, offsets};
    std::size_t rows = 0;
    while (rows < most_rows && text.next != text.end) {
      const char* stop = line_ends.next();
      if (stop < text.next) continue;
      if (stop == text.end) break;
      const decode_outcome outcome =
          take(std::string_view{text.next, stop}, text.line + text.inline_rows);
      if (outcome == decode_outcome::bad) break;
      if (outcome == decode_outcome::row) ++rows;
      text.pass_line_end(stop);
    }
    return rows;
  }

  std::optional<json_document> next(text_cursor& text);

  std::optional<bool> in_array_;

  /// The last document was a whole line.
  bool by_lines_ = false;
};

} // namespace weir
