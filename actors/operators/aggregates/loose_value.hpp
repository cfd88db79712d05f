#pragma once

#include <weir/actors/operators/aggregates/calls.hpp>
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
  /// Reads numbers and ISO 8601, but first tries the ways in which the column's sources write
  /// times.
  explicit loose_reader(std::span<const time_format> formats = {});

  /// A double counts as the shortest decimal that names it.
  static std::optional<decimal> number_in(cell value);

  /// `value` is not null.
  [[nodiscard]] loose_value read(cell value) const;

private:
  std::vector<time_parser> own_;
  time_parser iso_{time_format{}};
};

/// A `min` or `max` for which `is_plain` holds has its column's formats as constants.
void set_time_formats(aggregate_call& call, std::span<const time_format> formats);
std::vector<time_format> time_formats_in(const aggregate_call& call);

/// Throws `bad_input` about a cell that an aggregate cannot compute with.
[[noreturn]] void refuse_operand(const std::string& column, cell value, std::string_view wanted);

} // namespace weir
