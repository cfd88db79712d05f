#pragma once

#include <weir/serialization/numbers/decimal.hpp>
#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/text/time_parser.hpp>

#include <optional>

namespace weir {

/// What a cell of undeclared type says. Numbers sort first, then times, then all other text.
struct loose_value {
  enum class reading : std::uint8_t { number, time, text };

  reading is = reading::text;
  decimal number = {};
  timestamp time = {};
  cell spelled = {};

  /// Times that are equal go by their spelling, which is what results show.
  [[nodiscard]] bool operator<(const loose_value& other) const;

  /// Appends a cell: a number in its shortest plain form, and all else as it was spelled.
  void write(byte_buffer& to) const;
};

/// Each thread needs its own.
class loose_reader {
public:
  /// A double counts as the shortest decimal that names it.
  static std::optional<decimal> number_in(cell value);

  /// `value` is not null.
  [[nodiscard]] loose_value read(cell value) const;

private:
  time_parser times_{time_format{}};
};

/// Throws `bad_input` about a cell that an aggregate cannot compute with.
[[noreturn]] void refuse_operand(const std::string& column, cell value, std::string_view wanted);

} // namespace weir
