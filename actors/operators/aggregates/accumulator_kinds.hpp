#pragma once

#include <weir/actors/operators/aggregates/accumulator.hpp>
#include <weir/actors/operators/aggregates/packed_values.hpp>

#include <limits>

namespace weir {

/// Runs a `State`: a plain struct with `read`, which sets all of it, and `write`, `add`, `merge`
/// and `write_result`. It may keep views of what it was given until the next `read`.
template <class State>
class accumulator_of final : public accumulator {
public:
  explicit accumulator_of(const State& model) : state_{model}, other_{model} {}

  void add(accumulator_reader& stored, input_list inputs, byte_buffer& to) override {
    state_.read(stored);
    for (const call_input& each : inputs) state_.add(each);
    state_.write(to);
  }

  void merge(accumulator_reader& one, accumulator_reader& other, byte_buffer& to) override {
    state_.read(one);
    other_.read(other);
    state_.merge(other_);
    state_.write(to);
  }

  void write_result(accumulator_reader& stored, byte_buffer& to) override {
    state_.read(stored);
    state_.write_result(to);
  }

private:
  State state_;
  State other_;
};

template <class State>
std::unique_ptr<accumulator> accumulator_for(const State& model) {
  return std::make_unique<accumulator_of<State>>(model);
}

/// The values that no sum could take back, and so are counted instead.
struct non_finite_counts {
  std::int64_t nans = 0;
  std::int64_t above = 0;
  std::int64_t below = 0;

  [[nodiscard]] bool any() const { return nans != 0 || above != 0 || below != 0; }

  /// If there are `any`.
  [[nodiscard]] double sum() const {
    if (nans != 0 || (above != 0 && below != 0)) return std::numeric_limits<double>::quiet_NaN();
    return (above != 0 ? 1 : -1) * std::numeric_limits<double>::infinity();
  }

  void add(bool is_nan, bool is_positive, std::int64_t count) {
    (is_nan ? nans : is_positive ? above : below) += count;
  }

  void merge(const non_finite_counts& other) {
    *this = {nans + other.nans, above + other.above, below + other.below};
  }

  /// As one cell, which is null if there are none.
  void read(cell stored) {
    *this = stored.is_null() ? non_finite_counts{} : load<non_finite_counts>(stored.bytes.data());
  }

  void write(byte_buffer& to) const {
    row_writer{to}.add(any() ? cell{cell_kind::text, bytes_of(std::span{this, 1})} : cell{});
  }
};

/// Of `variance`, `stddev` and their kin.
struct spread_kind {
  explicit spread_kind(std::string_view function)
      : of_sample{!function.ends_with("_pop")}, takes_root{function.starts_with("stddev")} {}

  bool of_sample;
  bool takes_root;
};

/// Sums, means and variances of integers, numerics and intervals.
std::unique_ptr<accumulator> make_exact_accumulator(const aggregate_call& call,
                                                    column_type argument);

/// Those of floats, and regressions.
std::unique_ptr<accumulator> make_float_accumulator(const aggregate_call& call);

/// Sums, means and extremes for which `is_plain` holds.
std::unique_ptr<accumulator> make_plain_accumulator(const aggregate_call& call,
                                                    const column& argument);

} // namespace weir
