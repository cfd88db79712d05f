#pragma once

#include <weir/serialization/types/data_type.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

struct column {
  std::string name;
  data_type type = column_type::any;

  /// A source treats a row with a null here as bad, or in a text column reads an empty text.
  bool required = false;

  /// The values that the C++ field behind an integer column can hold.
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;

  bool operator==(const column&) const = default;
};

/// The columns of a stream's rows. Every row has exactly one cell for each.
using schema = std::vector<column>;

std::optional<std::size_t> find_column(const schema& columns, std::string_view name);

} // namespace weir
