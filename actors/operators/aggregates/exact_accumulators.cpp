#include <weir/actors/operators/aggregates/accumulator_kinds.hpp>

#include <weir/actors/operators/aggregates/cell_counts.hpp>
#include <weir/actors/operators/aggregates/decimal_total.hpp>
#include <weir/serialization/rows/values.hpp>

#include <array>

namespace weir {
namespace {

struct integer_sum_state {
  enum class result : std::uint8_t { bigint_sum, numeric_sum, mean };

  result gives = result::mean;
  std::int64_t rows = 0;
  __int128 total = 0;

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    total = stored.next<__int128>();
  }

  void write(byte_buffer& to) const {
    append_value(to, rows);
    to.append(bytes_of(std::span{&total, 1}));
  }

  void add(const call_input& input) {
    rows += input.count;
    total += __int128{input.value.integer()} * input.count;
  }

  void merge(const integer_sum_state& other) {
    rows += other.rows;
    total += other.total;
  }

  void write_result(byte_buffer& to) const {
    if (rows == 0) return write_null(to);
    if (gives != result::bigint_sum) {
      const decimal sum = decimal::scaled(total, 0);
      return write_numeric(gives == result::mean ? sum / decimal{rows} : sum, to);
    }
    if (total < INT64_MIN || total > INT64_MAX) throw error{errc::bad_input, "bigint out of range"};
    row_writer{to}.integer(static_cast<std::int64_t>(total));
  }
};

struct interval_sum_state {
  bool is_mean = false;
  std::int64_t rows = 0;
  /// Months, days and microseconds.
  std::array<__int128, 3> totals = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    totals = stored.next<decltype(totals)>();
  }

  void write(byte_buffer& to) const {
    append_value(to, rows);
    to.append(bytes_of(std::span<const __int128>{totals}));
  }

  void add(const call_input& input) {
    const time_interval value = interval_of(input.value);
    const __int128 count = input.count;
    merge({.rows = input.count,
           .totals = {value.months * count, value.days * count, value.micros * count}});
  }

  void merge(const interval_sum_state& other) {
    rows += other.rows;
    for (std::size_t part = 0; part < totals.size(); ++part) totals[part] += other.totals[part];
  }

  void write_result(byte_buffer& to) const {
    if (rows == 0) return write_null(to);
    const time_interval sum = checked_interval(totals[0], totals[1], totals[2]);
    write_interval(is_mean ? sum / static_cast<double>(rows) : sum, to);
  }
};

decimal stored_decimal(cell stored) { return stored.is_null() ? decimal{} : numeric_of(stored); }

/// A sum has the largest scale among the values that stand, so the scales are counted too.
struct numeric_sum_state {
  bool is_mean = false;
  std::int64_t rows = 0;
  decimal_total total = {};
  cell_counts scales = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    total.finite = stored_decimal(stored.next_cell());
    total.non_finite.read(stored.next_cell());
    scales.assign(stored.next_cell().bytes);
  }

  void write(byte_buffer& to) const {
    append_value(to, rows);
    write_numeric(at_scale(total.finite, 1), to);
    total.non_finite.write(to);
    row_writer{to}.text(scales.bytes());
  }

  void add(const call_input& input) { add(numeric_of(input.value), input.count); }

  void add(const decimal& value, std::int64_t count) {
    rows += count;
    total.add(value, count);
    // So that the largest sorts first.
    const std::uint16_t name = __builtin_bswap16(static_cast<std::uint16_t>(~value.scale()));
    if (value.scale() > 0) scales.add({cell_kind::text, bytes_of(std::span{&name, 1})}, count);
  }

  void merge(const numeric_sum_state& other) {
    rows += other.rows;
    total.merge(other.total);
    scales.merge(other.scales);
  }

  void write_result(byte_buffer& to) const {
    if (rows == 0) return write_null(to);
    write_numeric(is_mean ? total.value() / decimal{rows} : total.value(), to);
  }

  /// A sum of that power of the values, without the zeros that values now gone have left it.
  [[nodiscard]] decimal at_scale(const decimal& sum, int power) const {
    const int scale =
        scales.empty()
            ? 0
            : 0xffff ^ __builtin_bswap16(load<std::uint16_t>(scales.least().bytes.data()));
    return sum.scale() > power * scale ? sum.rounded(power * scale) : sum;
  }
};

struct numeric_spread_state {
  spread_kind kind;
  numeric_sum_state sum = {};
  decimal squares = {};

  void read(accumulator_reader& stored) {
    sum.read(stored);
    squares = stored_decimal(stored.next_cell());
  }

  void write(byte_buffer& to) const {
    sum.write(to);
    write_numeric(sum.at_scale(squares, 2), to);
  }

  void add(const call_input& input) {
    const decimal value = input.value.kind == cell_kind::integer ? decimal{input.value.integer()}
                                                                 : numeric_of(input.value);
    sum.add(value, input.count);
    if (value.is_finite()) squares += value * value * decimal{input.count};
  }

  void merge(const numeric_spread_state& other) {
    sum.merge(other.sum);
    squares += other.squares;
  }

  void write_result(byte_buffer& to) const {
    const std::int64_t divisor = sum.rows - (kind.of_sample ? 1 : 0);
    if (divisor <= 0) return write_null(to);
    if (sum.total.non_finite.any()) return write_numeric(decimal{decimal::category::nan}, to);
    const decimal spread = decimal{sum.rows} * squares - sum.total.finite * sum.total.finite;
    if (spread.sign() <= 0) return write_numeric(decimal{}, to);
    const decimal variance = spread / (decimal{sum.rows} * decimal{divisor});
    write_numeric(kind.takes_root ? variance.square_root(variance.scale()) : variance, to);
  }
};

} // namespace

std::unique_ptr<accumulator> make_exact_accumulator(const aggregate_call& call,
                                                    column_type argument) {
  const call_family family = family_of(call);
  if (family == call_family::variance)
    return accumulator_for(numeric_spread_state{spread_kind{call.function}});
  const bool is_mean = family == call_family::average;
  if (argument == column_type::interval) return accumulator_for(interval_sum_state{is_mean});
  if (argument == column_type::numeric) return accumulator_for(numeric_sum_state{is_mean});
  using result = integer_sum_state::result;
  const result sum = argument == column_type::integer ? result::numeric_sum : result::bigint_sum;
  return accumulator_for(integer_sum_state{is_mean ? result::mean : sum});
}

} // namespace weir
