#pragma once

#include <weir/runtime/logical/node.hpp>
#include <weir/serialization/numbers/decimal.hpp>

#include <array>
#include <variant>

namespace weir {

enum class comparison : std::uint8_t {
  equal,
  not_equal,
  less,
  at_most,
  greater,
  at_least,
  among,
  is_null,
  not_null,
};

/// In the order of `comparison`.
inline constexpr std::array<std::string_view, 9> comparison_signs{
    "==", "!=", "<", "<=", ">", ">=", "in", "is_null", "not_null"};

/// A declared column or a time is compared by value. Any other cell is compared with a number as a
/// number, with a boolean as a boolean, and with text byte by byte.
using filter_operand = std::variant<decimal, std::string, bool>;

struct filter_condition {
  std::string column;
  comparison test = comparison::equal;

  /// Any number for `among`, none for the tests of null, and otherwise one.
  std::vector<filter_operand> operands;

  /// What its source must make sure of.
  [[nodiscard]] column_use use() const;
};

/// Keeps the rows for which all conditions hold. Throws `invalid_job` if an operand does not suit
/// its column.
logical::predicate predicate_of(const std::string& name, const logical::relation& from,
                                std::vector<filter_condition> conditions);

} // namespace weir
