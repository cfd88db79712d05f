#pragma once

#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/serialization/numbers/decimal.hpp>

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

/// A cell is compared with a number as a number, and with text byte by byte.
using filter_operand = std::variant<decimal, std::string>;

struct filter_condition {
  std::string column;
  comparison test = comparison::equal;

  /// Any number for `among`, none for the tests of null, and otherwise one.
  std::vector<filter_operand> operands;
};

/// Keeps the rows for which all conditions hold. They are tried in order, so that an earlier one
/// can keep text away from a later comparison with a number.
stream_id add_row_filter(plan& job, const std::string& name, stream_id from,
                         std::vector<filter_condition> conditions);

/// What a join reads in place of `from`. If that is a filter of a table's changes, it is the stream
/// in which a change that fails the filter deletes its key; otherwise it is `from`.
stream_id as_join_input(const plan& job, stream_id from);

} // namespace weir
