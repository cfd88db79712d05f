#include <weir/serialization/rows/values.hpp>

#include <array>

namespace weir {
namespace {

/// False for the kinds whose size alone does not decide it.
constexpr bool is_valid_size(cell_kind kind, std::size_t size) {
  switch (kind) {
  case cell_kind::null: return size == 0;
  case cell_kind::text:
  case cell_kind::json: return true;
  case cell_kind::integer: return size >= 1 && size <= 8;
  case cell_kind::real:
  case cell_kind::time: return size == 8;
  default: return false;
  }
}

/// For each tag, the size of its whole cell; 0 if the cell needs a closer look.
constexpr std::array<std::uint8_t, 256> short_cell_sizes = [] {
  std::array<std::uint8_t, 256> sizes{};
  for (unsigned tag = 0; tag < sizes.size(); ++tag) {
    const unsigned size = tag & detail::long_cell;
    if (size != detail::long_cell &&
        is_valid_size(static_cast<cell_kind>(tag >> detail::kind_shift), size))
      sizes[tag] = static_cast<std::uint8_t>(1 + size);
  }
  return sizes;
}();

bool are_valid_cells(std::string_view bytes, bool in_array);

bool is_valid_tagged(cell value, bool in_array) {
  if (value.bytes.empty()) return false;
  const std::size_t size = value.bytes.size() - 1;
  if (tag_of(value) == array_tag) return !in_array && are_valid_cells(tagged_bytes(value), true);
  switch (tag_of(value)) {
  case column_type::timestamp:
  case column_type::timestamptz:
    return size == 8 && (is_time_in_range(micros_of(value)) || !is_finite_time(micros_of(value)));
  case column_type::date:
  case column_type::float4: return size == 4;
  case column_type::interval: return size == sizeof(time_interval);
  case column_type::jsonb: return size > 0;
  case column_type::bytea: return true;
  default: return false;
  }
}

/// The size of the valid cell that `bytes` start with, or 0 if they start with none.
std::size_t checked_cell_size(std::string_view bytes, bool in_array) {
  const auto tag = static_cast<unsigned char>(bytes.front());
  const bool is_long = (tag & detail::long_cell) == detail::long_cell;
  const std::size_t header = is_long ? detail::longest_cell_header : 1;
  if (bytes.size() < header) return 0;
  const std::size_t size =
      is_long ? load<std::uint32_t>(bytes.data() + 1) : tag & detail::long_cell;
  if (bytes.size() - header < size) return 0;
  const cell value{static_cast<cell_kind>(tag >> detail::kind_shift), bytes.substr(header, size)};
  const bool is_valid = value.kind == cell_kind::tagged    ? is_valid_tagged(value, in_array)
                        : value.kind == cell_kind::numeric ? decimal::is_valid_encoding(value.bytes)
                                                           : is_valid_size(value.kind, size);
  return is_valid ? header + size : 0;
}

bool are_valid_cells(std::string_view bytes, bool in_array) {
  std::size_t next = 0;
  while (next < bytes.size()) {
    std::size_t size = short_cell_sizes[static_cast<unsigned char>(bytes[next])];
    if (size == 0) size = checked_cell_size(bytes.substr(next), in_array);
    if (size == 0) return false;
    next += size;
  }
  return next == bytes.size();
}

} // namespace

bool is_valid_row(std::string_view bytes) { return are_valid_cells(bytes, false); }

} // namespace weir
