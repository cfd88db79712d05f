#pragma once

#include <cstdint>

namespace weir::test {

/// `seeds` times `WEIR_SEED_SCALE`, which in an unoptimized or sanitized build is 0.1 by default.
std::uint64_t scaled_seeds(std::uint64_t seeds);

} // namespace weir::test
