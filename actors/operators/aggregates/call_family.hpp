#pragma once

#include <weir/actors/operators/aggregates/calls.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir {

/// Functions that take the same types and are computed the same way.
enum class call_family : std::uint8_t {
  count,
  sum,
  average,
  extreme,
  boolean,
  bits,
  variance,
  regression,
  collection,
  percentile,
  mode,
  // These need `OVER`.
  place,
  neighbour,
  frame_value,
};

/// Throws `invalid_job` for an unknown function.
call_family family_of(const aggregate_call& call);

/// Whether an `accumulator` of bounded size can stand for the rows, `DISTINCT` aside.
bool has_accumulator(const aggregate_call& call, bool retracts);

/// Whether the result depends on its `DISTINCT`.
bool needs_distinct(const aggregate_call& call);

/// Whether it is a job file's, whose numbers are read from any cell and written in plain form.
inline bool is_plain(const aggregate_call& call) { return call.result.type.is(column_type::any); }

/// A result that cannot be computed from the rows that stand. Its text is PostgreSQL's.
class call_error : public error {
public:
  call_error(const std::string& reason, std::string formula)
      : error{errc::bad_input, reason}, formula_{std::move(formula)} {}

  /// Appends the cells of an error's row: the reason, the formula and the row that it is about.
  void write(row_view subject, byte_buffer& to) const;

private:
  std::string formula_;
};

/// Operators emit errors here, with counts like any other row.
inline constexpr std::size_t error_port = 1;

/// Runs `work`, and turns an error in its arithmetic into one of that call.
template <class Call, class Work>
void blame_call(const Call& call, const schema& input, const Work& work) {
  try {
    work();
  } catch (const error& failure) {
    if (failure.code() != errc::bad_input) throw;
    throw call_error{failure.what(), to_string(call, input)};
  }
}

} // namespace weir
