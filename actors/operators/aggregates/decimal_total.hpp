#pragma once

#include <weir/actors/operators/aggregates/accumulator_kinds.hpp>
#include <weir/serialization/numbers/decimal.hpp>

namespace weir {

/// A sum of numerics from which any of them can be taken back.
struct decimal_total {
  decimal finite;
  non_finite_counts non_finite;

  void add(const decimal& value, std::int64_t count) {
    if (!value.is_finite()) return non_finite.add(value.is_nan(), value.sign() > 0, count);
    if (count == 1) {
      finite += value;
    } else {
      finite += value * decimal{count};
    }
  }

  void merge(const decimal_total& other) {
    finite += other.finite;
    non_finite.merge(other.non_finite);
  }

  [[nodiscard]] decimal value() const {
    return non_finite.any() ? decimal::from_double(non_finite.sum()) : finite;
  }
};

} // namespace weir
