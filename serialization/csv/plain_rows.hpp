#pragma once

#include <weir/serialization/csv/csv_header.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/text_parser.hpp>

namespace weir {

/// The quick way through a CSV file. It takes the rows that have no quote, exactly the header's
/// cells and nothing wrong with them, and stops before any other.
class plain_rows {
public:
  /// `sources` has for each column the index of its cell, or one past the header for none.
  plain_rows(const csv_header& header, std::vector<std::size_t> sources, row_converter& converter);

  /// Returns how many rows it took.
  std::size_t parse(text_cursor& text, std::size_t most_rows, batch_builder& into);

private:
  template <class Take>
  std::size_t parse_with(text_cursor& text, std::size_t most_rows, Take take) const;

  char delimiter_;

  /// A quote or escape, or else a line end.
  char special_;

  /// The first eight bytes of the header's line, by which a repeat of it is left to the parser.
  std::uint64_t header_word_ = 0;
  std::uint64_t header_mask_ = 0;
  std::size_t width_;
  std::vector<std::size_t> sources_;
  row_converter* converter_;
  row_converter::tag_table tags_;

  /// The columns are the file's own, in order and as text.
  bool verbatim_;
};

} // namespace weir
