#pragma once

#include <weir/runtime/logical/node.hpp>

namespace weir::logical {

/// The same results by a plan that can run, and that frees its state where time allows. Only
/// relational nodes without a name change. What becomes of a query depends on that query alone, so
/// its state is found again whatever is added beside it.
std::vector<relation> rewrite(std::vector<relation> roots);

} // namespace weir::logical
