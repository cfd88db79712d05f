#pragma once

#include <weir/serialization/rows/schema.hpp>
#include <weir/serialization/text/row_encoder.hpp>

namespace weir {

class plain_text;

/// RFC 4180 with `\n` for line ends. A cell is quoted only where it must be.
class csv_encoder final : public row_encoder {
public:
  explicit csv_encoder(const schema& columns);

  [[nodiscard]] std::string_view header() const override { return header_; }
  void encode(row_view row, byte_buffer& to) const override;
  void encode_lines(std::span<const record> rows, byte_buffer& to) const override;

private:
  void encode(row_view row, plain_text& plain, byte_buffer& to) const;

  std::size_t columns_;

  /// A lone null would be a blank line, which readers skip. Only a declared column has to be
  /// written so, because `""` is another value there.
  bool quotes_null_;
  /// By column: its type tells an empty text from null.
  std::vector<bool> quotes_empty_;
  std::string header_;
};

} // namespace weir
