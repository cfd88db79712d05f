#include <weir/serialization/rows/row.hpp>

#include <array>

namespace weir {
namespace {

constexpr bool is_valid_size(cell_kind kind, std::size_t size) {
  switch (kind) {
  case cell_kind::null: return size == 0;
  case cell_kind::text:
  case cell_kind::json: return true;
  case cell_kind::numeric:
  case cell_kind::tagged: return size >= 1;
  case cell_kind::integer: return size >= 1 && size <= 8;
  case cell_kind::real:
  case cell_kind::time: return size == 8;
  }
  return false;
}

/// For each tag, the size of its whole cell; 0 if the cell is long or the tag is wrong.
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

/// The size of the long cell that `bytes` start with, or 0 if they start with none.
std::size_t long_cell_size(std::string_view bytes) {
  const auto tag = static_cast<unsigned char>(bytes.front());
  if ((tag & detail::long_cell) != detail::long_cell || bytes.size() < detail::longest_cell_header)
    return 0;
  const std::size_t size = load<std::uint32_t>(bytes.data() + 1);
  const auto kind = static_cast<cell_kind>(tag >> detail::kind_shift);
  return is_valid_size(kind, size) ? detail::longest_cell_header + size : 0;
}

} // namespace

bool is_valid_row(std::string_view bytes) {
  std::size_t next = 0;
  while (next < bytes.size()) {
    std::size_t size = short_cell_sizes[static_cast<unsigned char>(bytes[next])];
    if (size == 0) size = long_cell_size(bytes.substr(next));
    if (size == 0) return false;
    next += size;
  }
  return next == bytes.size();
}

} // namespace weir
