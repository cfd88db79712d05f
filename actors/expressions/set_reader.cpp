#include <weir/actors/expressions/set_reader.hpp>

#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/rows/order.hpp>

namespace weir {
namespace {

bool is_beyond(cell value, cell stop, cell step) {
  return std::is_gt(library::direction_of(step) > 0 ? compare(value, stop) : compare(stop, value));
}

} // namespace

set_reader::set_reader(const set_call& set)
    : formula_{set.formula}, width_{set.columns.size()}, is_series_{
                                                             formula_.function->gives ==
                                                             scalar_function::shape::series} {
  formula_.type = formula_.type.array();
  if (formula_.function->takes_zone)
    zone_ = library::session_zone{formula_.arguments.back().value().bytes};
}

void set_reader::open(cell computed) {
  rest_ = cell_reader{computed.is_null() ? std::string_view{} : tagged_bytes(computed)};
  if (!is_series_ || rest_.done()) return;
  const cell start = rest_.next();
  stop_ = rest_.next();
  step_ = rest_.next();
  value_.clear();
  if (!is_beyond(start, stop_, step_)) row_writer{value_}.add(start);
  rest_ = cell_reader{value_.view()};
}

void set_reader::write_next(byte_buffer& to) {
  const bool advances = is_series_ && !done();
  for (std::size_t column = 0; column < width_; ++column) row_writer{to}.add(rest_.next());
  if (advances) advance_series();
}

void set_reader::advance_series() {
  const cell last = row_view{value_.view()}[0];
  if (last.kind == cell_kind::integer) {
    std::int64_t next = 0;
    if (__builtin_add_overflow(last.integer(), step_.integer(), &next)) return;
    value_.clear();
    row_writer{value_}.integer(next);
  } else if (last.kind == cell_kind::numeric) {
    const decimal next = numeric_of(last) + numeric_of(step_);
    value_.clear();
    write_numeric(next, value_);
  } else {
    const column_type type = tag_of(last);
    const std::int64_t next = zone_.add(micros_of(last), interval_of(step_));
    // A step such as `1 month -29 days` can stand still or go back.
    if ((__int128{next} - micros_of(last)) * library::direction_of(step_) <= 0)
      fail_row("the step of a series must always lead toward its end");
    value_.clear();
    write_micros(type, next, value_);
  }
  if (!is_beyond(row_view{value_.view()}[0], stop_, step_)) rest_ = cell_reader{value_.view()};
}

} // namespace weir
