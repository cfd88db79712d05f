#pragma once

#include <weir/runtime/logical/node.hpp>

namespace weir::logical {

/// What frees the node's state, or what that grows with, in words; empty if it keeps none.
std::string retention_of(const node& which);

} // namespace weir::logical
