#pragma once

// A function of a change can put its mark into a result of any type, as in
// `(change.retracts ? "-" : "+") + change.value`. A sink that records such results has no column
// for the mark, so there the function is given the changes as events.

#include <weir/runtime/logical/node.hpp>

namespace weir::detail {

/// Does that for every such sink of a graph, and for every stream that feeds a topology.
void show_marks_to_functions(logical::job& job);

} // namespace weir::detail
