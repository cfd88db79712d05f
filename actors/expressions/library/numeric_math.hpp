#pragma once

// Roots, logarithms and powers of a `numeric`, at the scales that PostgreSQL 15 chooses: enough for
// 16 significant digits, and no less than the arguments have.

#include <weir/serialization/numbers/decimal.hpp>

namespace weir::library {

/// These fail the row if arguments with these signs have no result.
void check_root(int sign);
void check_logarithm(int sign);
void check_power(int base_sign, int exponent_sign, bool exponent_is_whole);

decimal numeric_root(const decimal& value);
decimal numeric_exp(const decimal& value);
decimal numeric_ln(const decimal& value);
decimal numeric_log(const decimal& base, const decimal& value);
decimal numeric_power(const decimal& base, const decimal& exponent);

} // namespace weir::library
