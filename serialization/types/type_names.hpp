#pragma once

#include <weir/serialization/types/data_type.hpp>

#include <string_view>

namespace weir {

/// Reads a type as SQL spells it, such as `numeric(10, 2)` or `text[]`. Throws `invalid_job`.
data_type parse_data_type(std::string_view text);

} // namespace weir
