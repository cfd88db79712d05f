#pragma once

#include <cstdint>

namespace weir {

/// Which sides' unmatched rows a join emits, or that it only asks whether a left row has a partner.
enum class join_kind : std::uint8_t { inner, left, right, full, semi, anti, mark };

} // namespace weir
