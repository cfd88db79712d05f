#pragma once

// The keys of a user's map as subkeys that sort as the C++ values do. Unlike SQL's sort keys, they
// can be read back, so an entry holds its key only once. They are stored.

#include <weir/serialization/rows/row.hpp>

namespace weir {

/// No subkey is a prefix of another, so without its last byte it sorts just before itself.
void append_map_key(row_view key, byte_buffer& to);

/// Appends the cells from which `subkey` was made.
void read_map_key(std::string_view subkey, byte_buffer& to);

} // namespace weir
