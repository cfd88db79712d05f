#pragma once

#include <cstdint>

namespace weir {

/// The version of everything that weir stores. An older one is migrated, and a newer one refused.
inline constexpr std::uint32_t format_version = 2;

} // namespace weir
