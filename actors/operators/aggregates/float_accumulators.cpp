#include <weir/actors/operators/aggregates/accumulator_kinds.hpp>

#include <weir/actors/operators/aggregates/exact_sum.hpp>
#include <weir/serialization/rows/values.hpp>

#include <cmath>
#include <map>

namespace weir {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

double float_in(cell value) {
  return value.kind == cell_kind::real ? value.real() : float4_of(value);
}

/// For a result of finite values.
template <class Float>
Float unless_overflow(Float value) {
  if (std::isinf(value)) throw error{errc::bad_input, "value out of range: overflow"};
  return value;
}

struct float_total {
  non_finite_counts non_finite;
  exact_sum finite;

  void read(accumulator_reader& stored) {
    non_finite.read(stored.next_cell());
    finite.read(stored.next_cell());
  }

  void write(byte_buffer& to) {
    non_finite.write(to);
    finite.write(to);
  }

  void add(double value, std::int64_t count) {
    if (std::isfinite(value)) return finite.add(value, count);
    non_finite.add(std::isnan(value), value > 0, count);
  }

  void merge(const float_total& other) {
    non_finite.merge(other.non_finite);
    finite.add(other.finite, 1);
  }

  template <class Float = double>
  Float value() {
    return non_finite.any() ? static_cast<Float>(non_finite.sum())
                            : unless_overflow(finite.rounded<Float>());
  }
};

struct float_sum_state {
  enum class result : std::uint8_t { sum, float4_sum, mean };

  result gives = result::sum;
  std::int64_t rows = 0;
  /// A sum of only these is one too.
  std::int64_t negative_zeros = 0;
  float_total total = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    negative_zeros = stored.next_cell().integer();
    total.read(stored);
  }

  void write(byte_buffer& to) {
    append_value(to, rows);
    row_writer{to}.integer(negative_zeros);
    total.write(to);
  }

  void add(const call_input& input) {
    const double value = float_in(input.value);
    rows += input.count;
    if (value == 0 && std::signbit(value)) negative_zeros += input.count;
    total.add(value, input.count);
  }

  void merge(const float_sum_state& other) {
    rows += other.rows;
    negative_zeros += other.negative_zeros;
    total.merge(other.total);
  }

  void write_result(byte_buffer& to) {
    if (rows == 0) return write_null(to);
    const bool is_zero = negative_zeros == rows;
    if (gives == result::float4_sum)
      return write_float4(is_zero ? -0.0F : total.value<float>(), to);
    row_writer{to}.real(gives == result::mean ? total.value() / static_cast<double>(rows)
                        : is_zero             ? -0.0
                                              : total.value());
  }
};

/// The sum of products of two variables' distances from their means.
struct co_moment {
  exact_sum products;
  exact_sum scratch;

  void add(double x, double y, std::int64_t count) {
    if (std::isfinite(x) && std::isfinite(y)) products.add_product(x, y, count);
  }

  /// The subtraction, which would cancel all the digits of rounded sums, is exact.
  double value(std::int64_t rows, const float_total& x, const float_total& y) {
    if (x.non_finite.any() || y.non_finite.any()) return not_a_number;
    scratch.clear();
    scratch.add(products, rows);
    scratch.subtract_product(x.finite, y.finite);
    return unless_overflow(
        static_cast<double>(scratch.rounded<long double>() / static_cast<long double>(rows)));
  }
};

struct float_spread_state {
  spread_kind kind;
  std::int64_t rows = 0;
  float_total total = {};
  co_moment squares = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    total.read(stored);
    squares.products.read(stored.next_cell());
  }

  void write(byte_buffer& to) {
    append_value(to, rows);
    total.write(to);
    squares.products.write(to);
  }

  void add(const call_input& input) {
    const double value = float_in(input.value);
    rows += input.count;
    total.add(value, input.count);
    squares.add(value, value, input.count);
  }

  void merge(const float_spread_state& other) {
    rows += other.rows;
    total.merge(other.total);
    squares.products.add(other.squares.products, 1);
  }

  void write_result(byte_buffer& to) {
    const std::int64_t divisor = rows - (kind.of_sample ? 1 : 0);
    if (divisor <= 0) return write_null(to);
    const double variance = squares.value(rows, total, total) / static_cast<double>(divisor);
    row_writer{to}.real(kind.takes_root ? std::sqrt(variance) : variance);
  }
};

/// What PostgreSQL's functions of two variables are made of. There is at least one row.
struct regression_sums {
  double n, x, y, xx, yy, xy;
};

using regression_result = std::optional<double>;
using regression_formula = regression_result (*)(const regression_sums&);

regression_formula regression_formula_of(const std::string& function) {
  using sums = const regression_sums&;
  using result = regression_result;
  static const std::map<std::string, regression_formula> formulas{
      {"regr_count", nullptr},
      {"regr_avgx", [](sums s) { return result{s.x / s.n}; }},
      {"regr_avgy", [](sums s) { return result{s.y / s.n}; }},
      {"regr_sxx", [](sums s) { return result{s.xx}; }},
      {"regr_syy", [](sums s) { return result{s.yy}; }},
      {"regr_sxy", [](sums s) { return result{s.xy}; }},
      {"covar_pop", [](sums s) { return result{s.xy / s.n}; }},
      {"covar_samp", [](sums s) { return s.n < 2 ? result{} : s.xy / (s.n - 1); }},
      {"corr",
       [](sums s) { return s.xx == 0 || s.yy == 0 ? result{} : s.xy / std::sqrt(s.xx * s.yy); }},
      {"regr_slope", [](sums s) { return s.xx == 0 ? result{} : s.xy / s.xx; }},
      {"regr_intercept",
       [](sums s) { return s.xx == 0 ? result{} : (s.y - s.x * s.xy / s.xx) / s.n; }},
      {"regr_r2", [](sums s) {
         return s.xx == 0 ? result{} : s.yy == 0 ? 1.0 : s.xy * s.xy / (s.xx * s.yy);
       }}};
  return formulas.at(function);
}

/// The first argument is y.
struct regression_state {
  /// None counts the rows.
  regression_formula formula = nullptr;
  std::int64_t rows = 0;
  float_total x = {};
  float_total y = {};
  co_moment xx = {};
  co_moment yy = {};
  co_moment xy = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    x.read(stored);
    y.read(stored);
    for (co_moment* each : {&xx, &yy, &xy}) each->products.read(stored.next_cell());
  }

  void write(byte_buffer& to) {
    append_value(to, rows);
    x.write(to);
    y.write(to);
    for (co_moment* each : {&xx, &yy, &xy}) each->products.write(to);
  }

  void add(const call_input& input) {
    const double of_y = input.value.real();
    const double of_x = input.second.real();
    rows += input.count;
    x.add(of_x, input.count);
    y.add(of_y, input.count);
    xx.add(of_x, of_x, input.count);
    yy.add(of_y, of_y, input.count);
    xy.add(of_x, of_y, input.count);
  }

  void merge(const regression_state& other) {
    rows += other.rows;
    x.merge(other.x);
    y.merge(other.y);
    xx.products.add(other.xx.products, 1);
    yy.products.add(other.yy.products, 1);
    xy.products.add(other.xy.products, 1);
  }

  void write_result(byte_buffer& to) {
    if (formula == nullptr) return write_count(rows, false, to);
    if (rows == 0) return write_null(to);
    const regression_result found =
        formula({static_cast<double>(rows), x.value(), y.value(), xx.value(rows, x, x),
                 yy.value(rows, y, y), xy.value(rows, x, y)});
    if (!found) return write_null(to);
    row_writer{to}.real(std::isnan(*found) ? not_a_number : *found);
  }
};

} // namespace

std::unique_ptr<accumulator> make_float_accumulator(const aggregate_call& call) {
  using result = float_sum_state::result;
  switch (family_of(call)) {
  case call_family::sum:
    return accumulator_for(float_sum_state{
        call.result.type.is(column_type::float4) ? result::float4_sum : result::sum});
  case call_family::average: return accumulator_for(float_sum_state{result::mean});
  case call_family::variance:
    return accumulator_for(float_spread_state{spread_kind{call.function}});
  default: return accumulator_for(regression_state{regression_formula_of(call.function)});
  }
}

} // namespace weir
