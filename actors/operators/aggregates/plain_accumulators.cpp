// Each is a 64-bit count of values and one cell, which may spell its number in any way.

#include <weir/actors/operators/aggregates/accumulator_kinds.hpp>

#include <weir/actors/operators/aggregates/decimal_total.hpp>
#include <weir/actors/operators/aggregates/loose_value.hpp>
#include <weir/serialization/rows/values.hpp>

namespace weir {
namespace {

constexpr int digits_of_a_mean = 15;

/// Unlike an input, it may have more digits than `decimal::parse` takes.
std::optional<decimal> stored_number(cell stored) {
  return stored.kind == cell_kind::numeric ? numeric_of(stored) : decimal::restore(stored.bytes);
}

struct plain_sum_state {
  std::string column_name;
  bool is_mean = false;
  std::int64_t rows = 0;
  decimal_total total = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    cell sum = stored.next_cell();
    const bool is_pair = has_tag(sum, array_tag);
    total.non_finite.read(is_pair ? elements_of(sum)[1] : cell{});
    if (is_pair) sum = elements_of(sum)[0];
    total.finite = rows == 0 ? decimal{} : stored_number(sum).value();
  }

  void write(byte_buffer& to) const {
    append_value(to, rows);
    if (!total.non_finite.any()) return write_numeric(total.finite, to);
    const std::size_t start = begin_cell(to);
    to.push_back(static_cast<char>(array_tag));
    write_numeric(total.finite, to);
    total.non_finite.write(to);
    end_cell(start, cell_kind::tagged, to);
  }

  void add(const call_input& input) {
    const std::optional<decimal> number = loose_reader::number_in(input.value);
    if (!number) refuse_operand(column_name, input.value, "a number");
    rows += input.count;
    total.add(*number, input.count);
  }

  void merge(const plain_sum_state& other) {
    rows += other.rows;
    total.merge(other.total);
  }

  void write_result(byte_buffer& to) const {
    if (rows <= 0) return write_null(to);
    loose_value result{.is = loose_value::reading::number, .number = total.value()};
    if (is_mean && result.number.is_finite())
      result.number = result.number.divided_by(static_cast<std::uint64_t>(rows), digits_of_a_mean);
    result.write(to);
  }
};

/// Cannot take rows back.
struct plain_extreme_state {
  std::string column_name;
  bool greatest = false;
  loose_reader reader;
  std::int64_t rows = 0;
  loose_value best = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    const cell value = stored.next_cell();
    if (rows == 0) return;
    best = reader.read(value);
    if (best.is == loose_value::reading::text)
      best = {loose_value::reading::number, stored_number(value).value()};
  }

  void write(byte_buffer& to) const {
    append_value(to, rows);
    if (rows == 0) return write_null(to);
    if (best.is == loose_value::reading::number) return write_numeric(best.number, to);
    row_writer{to}.add(best.spelled);
  }

  void add(const call_input& input) {
    const loose_value value = reader.read(input.value);
    if (value.is == loose_value::reading::text)
      refuse_operand(column_name, input.value, "a number or a time");
    include(value, input.count);
  }

  void merge(const plain_extreme_state& other) {
    if (other.rows != 0) include(other.best, other.rows);
  }

  void include(const loose_value& value, std::int64_t count) {
    if (rows == 0 || (greatest ? best < value : value < best)) best = value;
    rows += count;
  }

  void write_result(byte_buffer& to) const { rows == 0 ? write_null(to) : best.write(to); }
};

} // namespace

std::unique_ptr<accumulator> make_plain_accumulator(const aggregate_call& call,
                                                    const column& argument) {
  if (family_of(call) == call_family::extreme)
    return accumulator_for(plain_extreme_state{argument.name, call.function == "max",
                                               loose_reader{time_formats_in(call)}});
  return accumulator_for(plain_sum_state{argument.name, call.function == "avg"});
}

} // namespace weir
