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

  /// What the C++ field means by its cells, beyond their type: a duration's unit, or the fields of
  /// a container's elements. Stored cells stay readable while this only grows at its end.
  std::string representation = {};

  /// The encoded cell that rows get which were stored without this column; empty for a null.
  std::string fallback = {};

  bool operator==(const column&) const = default;
};

/// The columns of a stream's rows. Every row has exactly one cell for each.
using schema = std::vector<column>;

std::optional<std::size_t> find_column(const schema& columns, std::string_view name);

/// Columns as a row, with all that `retyped_column` and `renamed_column` look at, and back.
std::string encode_layout(const schema& columns);
schema decode_layout(std::string_view layout);

// Each says why rows stored with one layout would be misread with another, if they would.

std::optional<std::string> retyped_column(const schema& stored, const schema& current);

/// A typed column that goes as another comes may have been renamed, and would lose its values.
std::optional<std::string> renamed_column(const schema& stored, const schema& current);

} // namespace weir
