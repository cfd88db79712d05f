#pragma once

// An attempt may stall at any instruction and wake long after a later one has taken over. A
// destination therefore records the latest attempt that has reached it, and refuses earlier ones.

#include <weir/serialization/base/error.hpp>

#include <string>

namespace weir {

/// What an attempt throws that finds a later one at `destination`.
inline error taken_over(const std::string& destination) {
  return {errc::incompatible_state,
          "another run has taken over " + destination + "; this one stops"};
}

} // namespace weir
