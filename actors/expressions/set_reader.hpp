#pragma once

#include <weir/actors/expressions/functions.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>

namespace weir {

/// Steps through what a set function gives for one row. A series takes no memory.
class set_reader {
public:
  explicit set_reader(const set_call& set);

  /// What an evaluator computes for each row, as one cell for `open`.
  [[nodiscard]] const expression& formula() const { return formula_; }

  /// `computed` must stay valid while the set is read.
  void open(cell computed);

  [[nodiscard]] bool done() const { return rest_.done(); }

  /// Appends the cells of the next row, or nulls if there is none. Throws `bad_input` if a series
  /// leaves the range of its type.
  void write_next(byte_buffer& to);

private:
  void advance_series();

  expression formula_;
  std::size_t width_;
  bool is_series_;
  zone_rules zone_;
  /// Of a series, just its next value.
  cell_reader rest_{{}};
  cell stop_;
  cell step_;
  byte_buffer value_;
};

} // namespace weir
