#pragma once

#include <weir/runtime/logical/node.hpp>

#include <map>

namespace weir {

/// For each source that need not deliver all its columns, those that it must, ascending.
using scanned_columns = std::map<const logical::node*, key_columns>;

/// A source is read once for all its readers, so it delivers what any of them needs. This changes
/// no node, and so no name by which state is found.
scanned_columns find_scanned_columns(const logical::job& job);

} // namespace weir
